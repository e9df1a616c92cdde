"""Shows a node's last catalog, with secrets hidden, and what the catalog read."""

from typing import Annotated, NotRequired, cast

from sqlalchemy import Connection
from typing_extensions import TypedDict

from muster_model.catalog import Edge, ResourceDocument
from muster_model.redaction import Secrets
from muster_orchestrator.catalogs.records import read_content, read_files, read_state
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


class CatalogReads(TypedDict):
    """What a node's catalog read, and why it was last compiled."""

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
    files: list[FileRead]
    exports: list[str]
    queries: list[str]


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
        "exports": sorted(reads["exports"]),
        "queries": sorted(reads["queries"]),
    }


def _require_state(connection: Connection, name: str) -> CatalogRow:
    describe_node(connection, name, 0)
    state = read_state(connection, name)
    if state is None:
        raise NotFound(f"No catalog has been compiled for {name} yet, previews aside")
    return state
