"""A worker's copies of the node groups, which it keeps on disk so that it can classify without the orchestrator."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Final

import orjson
import structlog

from muster_model.groups import NO_GROUPS
from muster_model.groups.classification import classify, environment_of
from muster_model.groups.hierarchy import Hierarchy
from muster_model.groups.membership import Assumption, Census, groups_of_each
from muster_model.snapshot import check_digest
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.identity import Identity
from muster_proto.runtime.storage import read_record, write_record

FORMAT: Final = 1
MERGES_KEPT: Final = 1024

log = structlog.get_logger()


class NodeGroups:
    """One version of the groups. Nodes that are in the same groups share the work of merging them."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self.classify = lru_cache(MERGES_KEPT)(partial(classify, hierarchy))
        self.environment = lru_cache(MERGES_KEPT)(partial(environment_of, hierarchy))

    def of_node(self, node: Identity, facts: Mapping[str, Any] | None) -> tuple[str, ...]:
        """Without facts it gives none, unless no fact could make a difference."""
        if not self._hierarchy.groups:
            return ()
        if facts is not None:
            return groups_of_each(self._hierarchy, Census.of_node(node.name, node.extensions, facts))[node.name]
        least, most = (
            groups_of_each(self._hierarchy, Census({node.name: node.extensions}, assumption))[node.name]
            for assumption in Assumption
        )
        return least if least == most else ()

    def whatever_it_claims(self, node: Identity) -> tuple[str, ...]:
        """The groups that no fact can take the node out of."""
        return groups_of_each(self._hierarchy, Census({node.name: node.extensions}, Assumption.FAILS))[node.name]


class GroupVersions:
    """Fetches each version once. Its files hold secrets, so the compile user can't read them."""

    def __init__(self, folder: Path, fetch: Callable[[str], bytes]) -> None:
        self._folder = folder
        self._fetch = fetch
        self._empty = dict.fromkeys(("", NO_GROUPS), NodeGroups(Hierarchy({})))
        self._open = dict(self._empty)
        self._lock = threading.Lock()

    def holds(self, versions: Collection[str]) -> bool:
        """Whether `get` would give each without waiting."""
        return all(version in self._open for version in versions)

    def get(self, version: str) -> NodeGroups:
        if groups := self._open.get(version):
            return groups
        with self._lock:
            groups = self._open[version] = self._open.get(version) or self._load(check_digest(version))
        return groups

    def keep_only(self, versions: Collection[str]) -> None:
        """Has these ready before a node asks, and forgets the others."""
        kept = {version: self.get(version) for version in versions}
        with self._lock:
            self._open = self._empty | kept
            for path in self._folder.glob("*.json"):
                if path.stem not in kept:
                    path.unlink()

    def _load(self, version: str) -> NodeGroups:
        path = self._folder / f"{version}.json"
        with suppress(Refused, OSError):
            if record := read_record(path, FORMAT):
                return NodeGroups(Hierarchy.from_json(record["groups"]))
        try:
            document = orjson.loads(self._fetch(version))
        except Refused as error:
            raise Unavailable(f"The worker can't get version {version[:12]} of the node groups: {error}") from None
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            write_record(path, FORMAT, {"groups": document})
        except OSError as error:
            log.error("node_groups_not_saved", reason=str(error))
        return NodeGroups(Hierarchy.from_json(document))
