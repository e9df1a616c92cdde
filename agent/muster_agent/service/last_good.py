"""The node's own catalog, with its receipt, kept for the next request and for when the fleet doesn't answer."""

import base64
from pathlib import Path
from typing import Any, Final, NamedTuple

import structlog

from muster_agent.service.owner import Owner, stamp, why_foreign
from muster_model.puppet_version import DEFAULT_VERSION
from muster_proto.errors import Refused
from muster_proto.messages import Catalog
from muster_proto.runtime.storage import read_record, write_record
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import unpack

FORMAT: Final = 1

log = structlog.get_logger()


class CachedCatalog(NamedTuple):
    """A catalog, with the code and the plugins that it came from."""

    catalog: Catalog
    environment: str
    version: str
    plugins: str
    puppet: int = DEFAULT_VERSION
    requested: str = ""
    """The environment that the agent asked for, which a classifier may have overruled."""

    def serves(self, setting: str) -> bool:
        """Whether it is what an agent with this `environment` setting was last given."""
        return setting in (self.environment, self.requested)


class LastGood:
    """The file that holds the node's last good catalog."""

    def __init__(self, path: Path, owner: Owner | None = None) -> None:
        self._path = path
        self._owner = owner
        self.refusal: str | None = None
        """Why the last `load` passed over the catalog in the file, if that was not this node's."""

    def load(self) -> CachedCatalog | None:
        """One that can't be read, or is another's, only costs a compile."""
        self.refusal = None
        try:
            record = read_record(self._path, FORMAT)
            return None if record is None else self._own(record)
        except (Refused, KeyError, TypeError, ValueError) as error:
            log.warning("last_good_catalog_unreadable", reason=str(error))
            return None

    def _own(self, record: dict[str, Any]) -> CachedCatalog | None:
        catalog = parse(Catalog, base64.b64decode(record["catalog"]))
        if self._owner and "node" not in record:
            record["node"] = unpack(catalog.document)["catalog"]["name"]
        self.refusal = why_foreign(record, self._owner)
        if self.refusal:
            log.warning("last_good_catalog_refused", reason=self.refusal)
            return None
        return CachedCatalog(
            catalog=catalog,
            environment=record["environment"],
            version=record["version"],
            plugins=record["plugins"],
            puppet=record.get("puppet", DEFAULT_VERSION),
            requested=record.get("requested", ""),
        )

    def save(self, held: CachedCatalog | None) -> None:
        """If the new one can't be kept, the old one goes all the same: it must not come back after its successor."""
        try:
            if held:
                catalog = base64.b64encode(held.catalog.SerializeToString()).decode()
                write_record(self._path, FORMAT, {**held._asdict(), **stamp(self._owner), "catalog": catalog})
                return
        except OSError as error:
            log.error("catalog_not_saved", reason=str(error))
        self._path.unlink(missing_ok=True)
