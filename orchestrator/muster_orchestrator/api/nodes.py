"""Nodes, with their facts and catalogs, and freezes."""

import contextlib

from fastapi import APIRouter
from sqlalchemy import Connection, select

from muster_model.redaction import Secrets
from muster_orchestrator.api import requests
from muster_orchestrator.api.access import Admin, Operator, Paged, Service, viewer
from muster_orchestrator.catalogs.records import STATE, read_content, read_files
from muster_orchestrator.inventory import freezes
from muster_orchestrator.inventory.facts import fact_of_nodes, read_facts
from muster_orchestrator.inventory.nodes import EVERY_NODE, describe_node, describe_nodes
from muster_orchestrator.query.selection import require_nodes, select_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import Record, fetch_one
from muster_orchestrator.store.paging import by_name, names_in, page
from muster_orchestrator.store.tasks import add_task
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import retire_node
from muster_proto.errors import FleetError, NotFound, Unavailable

router = APIRouter(tags=["nodes"], dependencies=[viewer])


@router.get("/nodes")
def list_nodes(service: Service, paging: Paged, target: str = "*") -> Record:
    context = service.context
    with context.database.read() as connection:
        names = select_nodes(connection, target, context.stale_before())
        described = describe_nodes(connection, names_in(names, paging), context.stale_before())
    return {**page(described, "name", paging), "total": len(names)}


@router.post("/nodes/search")
def search_nodes(service: Service, paging: Paged, body: requests.Targeted) -> Record:
    """The same as listing, for a target too long for a URL."""
    return list_nodes(service, paging, body.target)


@router.get("/nodes/{name}")
def show_node(service: Service, name: str) -> Record:
    with service.context.database.read() as connection:
        return describe_node(connection, name, service.context.stale_before())


@router.get("/nodes/{name}/facts")
def show_facts(service: Service, name: str) -> Record:
    with service.context.database.read() as connection:
        describe_node(connection, name, 0)
        facts = read_facts(connection, service.context.cipher, name)
    if facts is None:
        raise NotFound(f"{name} has not sent facts yet")
    return facts


@router.post("/facts/search")
def search_facts(service: Service, paging: Paged, path: str, body: requests.Targeted) -> Record:
    """The value of one fact, such as `os.release.major`, on each node of a target."""
    context = service.context
    with context.database.read() as connection:
        names = names_in(select_nodes(connection, body.target, context.stale_before()), paging)
        return page(fact_of_nodes(connection, context.cipher, path.removeprefix("facts."), names), "node", paging)


def _catalog_state(connection: Connection, name: str) -> Record:
    describe_node(connection, name, 0)
    state = fetch_one(connection, select(*STATE).where(tables.catalogs.c.node == name))
    if state is None:
        raise NotFound(f"No catalog has been compiled for {name} yet, previews aside")
    return state


@router.get("/nodes/{name}/catalog")
def show_catalog(service: Service, name: str) -> Record:
    """The node's last catalog and its exports, with secrets hidden."""
    with service.context.database.read() as connection:
        state, content = _catalog_state(connection, name), read_content(connection, service.context.cipher, name)
    assert content is not None
    secrets = Secrets.of(content)
    return {
        **secrets.hide_catalog(content.catalog),
        **{key: state[key] for key in ("environment", "version", "compiled_at", "exports_held")},
        "exports": [secrets.hide_resource(resource) for resource in content.exports],
    }


@router.get("/nodes/{name}/why")
def show_why(service: Service, name: str) -> Record:
    """What the node's catalog read, and why it was last compiled."""
    cipher = service.context.cipher
    with service.context.database.read() as connection:
        state, content = _catalog_state(connection, name), read_content(connection, cipher, name)
        files = read_files(connection, cipher, state["file_reads"])
    assert content is not None
    secrets, reads = Secrets.of(content), state["reads"]
    return {
        "name": name,
        **{key: state[key] for key in ("environment", "version", "compiled_at", "checked_at", "current")},
        "why": state["why"].splitlines(),
        "uncacheable": reads["uncacheable"],
        "facts": sorted(".".join(path) or "(every fact)" for path in reads["facts"]),
        "files": [{"kind": kind, "path": secrets.blank(path)} for kind, path in files],
        "exports": sorted(reads["exports"]),
        "queries": sorted(reads["queries"]),
    }


@router.delete("/nodes/{name}")
def retire(service: Service, caller: Admin, name: str) -> Record:
    """Revokes the node's certificate, cuts it off from the broker, and withdraws its exports."""
    with service.context.database.write() as connection:
        retire_node(connection, service.context.cipher, name)
        audit.record(connection, caller.name, "retire", name)
    return {"name": name, "delivered": broadcast_state(service)}


def broadcast_state(service: Orchestrator) -> bool:
    """Tells the broker of a committed change at once. When that fails, the orchestrator goes on trying by itself."""
    with contextlib.suppress(Unavailable, FleetError):
        service.sender.state()
        service.notify_nodes()
        service.broker_admin.sync_users()
        return service.unready() is None
    return False


@router.get("/freezes")
def list_freezes(service: Service, paging: Paged) -> Record:
    with service.context.database.read() as connection:
        return by_name(connection, select(tables.freezes), tables.freezes.c.node, paging)


@router.post("/freeze")
def freeze(service: Service, caller: Operator, body: requests.Freeze) -> Record:
    """Makes every run of the nodes a noop. The target `*` also covers nodes that join later."""
    with service.context.database.write() as connection:
        names = require_nodes(connection, body.target, service.context.stale_before())
        freezes.freeze(connection, [EVERY_NODE] if body.target.strip() == "*" else names, body.reason, caller.name)
        add_task(connection, "tell", {"nodes": names})
        audit.record(connection, caller.name, "freeze", body.target, reason=body.reason, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}


@router.post("/thaw")
def thaw(service: Service, caller: Operator, body: requests.Targeted) -> Record:
    with service.context.database.write() as connection:
        names = freezes.thaw(connection, require_nodes(connection, body.target, service.context.stale_before()))
        add_task(connection, "tell", {"nodes": names})
        audit.record(connection, caller.name, "thaw", body.target, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}
