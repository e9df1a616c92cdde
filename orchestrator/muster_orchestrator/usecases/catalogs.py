"""Shows a node's last catalog, with secrets hidden, and what the catalog read."""

from typing import Annotated, NotRequired, cast

from sqlalchemy import Connection
from typing_extensions import TypedDict

from muster_model.catalog import CatalogContent, Edge, ResourceDocument
from muster_model.groups.classification import Origins
from muster_model.reads import NAMES, ODD_NAMES
from muster_model.redaction import Secrets
from muster_model.snapshot import SnapshotIndex, SnapshotListing
from muster_orchestrator.catalogs.records import read_content, read_files, read_origins, read_state
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.schemas import described_as
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.rows import CatalogRow
from muster_proto.errors import NotFound

ShownResource = Annotated[ResourceDocument, described_as(ResourceDocument)]


class CatalogView(TypedDict):
    """A node's last catalog. `exports_held` is true while other nodes may not collect its exports."""

    name: NotRequired[str]
    environment: str
    classes: NotRequired[list[str]]
    resources: list[ShownResource]
    edges: list[Annotated[Edge, described_as(Edge)]]
    version: str
    compiled_at: float
    exports_held: bool
    exports: list[ShownResource]


class FileRead(TypedDict):
    """A file or folder of the code that a compile looked at."""

    kind: str
    path: str


class ClassOrigin(TypedDict):
    """A class of a catalog, and the groups, the classifier or the code that declared it."""

    name: str
    origins: list[str]


class CatalogReads(TypedDict):
    """What a node's catalog read, and why it was last compiled.

    `absent_facts` and `absent_files` are those of its reads that found nothing. `environment_origin` is empty where
    the node chose its own.
    """

    name: str
    environment: str
    version: str
    compiled_at: float
    checked_at: float
    current: bool
    why: list[str]
    uncacheable: list[str]
    probes: list[str]
    facts: list[str]
    absent_facts: list[str]
    files: list[FileRead]
    absent_files: list[str]
    exports: list[str]
    queries: list[str]
    groups: list[str]
    classes: list[ClassOrigin]
    environment_origin: str


def show_catalog(service: Orchestrator, name: str) -> CatalogView:
    with service.context.database.read() as connection:
        state = _require_state(connection, name)
        content = read_content(connection, service.context.cipher, name)
    assert content is not None
    secrets = Secrets.of(content)
    return {
        **cast(CatalogView, secrets.hide_catalog(content.catalog)),
        "environment": state["environment"],
        "version": state["version"],
        "compiled_at": state["compiled_at"],
        "exports_held": state["exports_held"],
        "exports": [secrets.hide_resource(resource) for resource in content.exports],
    }


def show_why(service: Orchestrator, name: str) -> CatalogReads:
    cipher = service.context.cipher
    with service.context.database.read() as connection:
        state = _require_state(connection, name)
        content = read_content(connection, cipher, name)
        files = read_files(connection, cipher, state["file_reads"])
        snapshot = service.context.snapshots.find(connection, state["version"])
        factset = read_facts(connection, cipher, name)
        origins = read_origins(connection, name)
    assert content is not None
    secrets, reads = Secrets.of(content), state["reads"]
    return {
        "name": name,
        "environment": state["environment"],
        "version": state["version"],
        "compiled_at": state["compiled_at"],
        "checked_at": state["checked_at"],
        "current": state["current"],
        "why": state["why"].splitlines(),
        "uncacheable": reads["uncacheable"],
        "probes": reads.get("probes", []),
        "facts": sorted(".".join(path) or "(every fact)" for path in reads["facts"]),
        "files": [{"kind": kind, "path": secrets.blank(path)} for kind, path in files],
        "absent_facts": sorted(".".join(path) for path in reads["facts"] if factset and _lacks(factset["facts"], path)),
        "absent_files": [secrets.blank(path) for path in _absent_paths(snapshot, files)] if snapshot else [],
        "exports": sorted(reads["exports"]),
        "queries": sorted(reads["queries"]),
        "groups": list(origins.groups),
        "classes": _class_origins(content, origins),
        "environment_origin": origins.environment,
    }


def _class_origins(content: CatalogContent, origins: Origins) -> list[ClassOrigin]:
    names = [each["title"].lower() for each in content.resources if each["type"] == "Class"]
    return [
        {"name": name, "origins": origins.classes.get(name) or ["the code"]}
        for name in sorted(names)
        if name not in ("main", "settings")
    ]


def _lacks(facts: object, path: list[str]) -> bool:
    for key in path:
        if key in (NAMES, ODD_NAMES):
            break
        if not isinstance(facts, dict) or key not in facts:
            return True
        facts = facts[key]
    return False


def _absent_paths(snapshot: SnapshotIndex, reads: list[list[str]]) -> list[str]:
    tree = SnapshotListing.of(snapshot.version, snapshot)
    paths = {path for kind, path in reads if kind in ("file", "folder", "listing")}
    return sorted(path for path in paths if tree.digest(path) is None and not tree.is_folder(path))


def _require_state(connection: Connection, name: str) -> CatalogRow:
    describe_node(connection, name, 0)
    state = read_state(connection, name)
    if state is None:
        raise NotFound(f"No catalog has been compiled for {name} yet, previews aside")
    return state
