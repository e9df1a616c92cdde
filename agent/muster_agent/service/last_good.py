"""The node's own catalog, with its receipt, kept for the next request and for when the fleet doesn't answer."""

import base64
from pathlib import Path
from typing import Final, NamedTuple

import structlog

from muster_model.puppet_version import DEFAULT_VERSION
from muster_proto.errors import Refused
from muster_proto.messages import Catalog
from muster_proto.runtime.storage import read_record, write_record
from muster_proto.wire.envelope import parse

FORMAT: Final = 1

log = structlog.get_logger()


class CachedCatalog(NamedTuple):
    catalog: Catalog
    environment: str
    version: str
    plugins: str
    puppet: int = DEFAULT_VERSION


class LastGood:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self) -> CachedCatalog | None:
        """One that can't be read only costs a compile."""
        try:
            record = read_record(self._path, FORMAT)
            if record is None:
                return None
            catalog = parse(Catalog, base64.b64decode(record["catalog"]))
            puppet = record.get("puppet", DEFAULT_VERSION)
            return CachedCatalog(catalog, record["environment"], record["version"], record["plugins"], puppet)
        except (Refused, KeyError, ValueError) as error:
            log.warning("last_good_catalog_unreadable", reason=str(error))
            return None

    def save(self, held: CachedCatalog | None) -> None:
        """If the new one can't be kept, the old one goes all the same: it must not come back after its successor."""
        try:
            if held:
                catalog = base64.b64encode(held.catalog.SerializeToString()).decode()
                write_record(self._path, FORMAT, {**held._asdict(), "catalog": catalog})
                return
        except OSError as error:
            log.error("catalog_not_saved", reason=str(error))
        self._path.unlink(missing_ok=True)
