"""Nodes, with their facts and catalogs, and freezes."""

from fastapi import APIRouter

from muster_orchestrator.api.access import (
    LimitedAdmin,
    LimitedOperator,
    Paged,
    Seen,
    viewer,
)
from muster_orchestrator.inventory.convergence import NodeWithState
from muster_orchestrator.inventory.facts import Factset, FactValue
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import FreezeRow
from muster_orchestrator.usecases import catalogs, freezes, nodes, puppetdb, requests
from muster_orchestrator.usecases.broadcast import MemberDelivered
from muster_orchestrator.web import Service

router = APIRouter(tags=["nodes"], dependencies=[viewer])


@router.get("/nodes")
def list_nodes(service: Seen, paging: Paged, target: str = "*") -> nodes.NodePage:
    return nodes.list_nodes(service, target, paging)


@router.post("/nodes/search")
def search_nodes(service: Seen, paging: Paged, body: requests.Targeted) -> nodes.NodePage:
    """The same as listing, for a target too long for a URL."""
    return nodes.list_nodes(service, body.target, paging)


@router.get("/nodes/{name}")
def show_node(service: Seen, name: str) -> NodeWithState:
    return nodes.show_node(service, name)


@router.get("/nodes/{name}/facts")
def show_facts(service: Seen, name: str) -> Factset:
    return nodes.show_facts(service, name)


@router.post("/facts/search")
def search_facts(service: Seen, paging: Paged, path: str, body: requests.Targeted) -> Page[FactValue]:
    """The value of one fact, such as `os.release.major`, on each node of a target."""
    return nodes.search_facts(service, body.target, path, paging)


@router.post("/query")
def query(service: Seen, body: requests.Question) -> puppetdb.QueryRows:
    """The rows of a query in PQL, or in the JSON text of its AST. Secrets are hidden."""
    return puppetdb.answer_text(service, body.query)


@router.get("/nodes/{name}/catalog")
def show_catalog(service: Seen, name: str) -> catalogs.CatalogView:
    """The node's last catalog and its exports, with secrets hidden."""
    return catalogs.show_catalog(service, name)


@router.get("/nodes/{name}/why")
def show_why(service: Seen, name: str) -> catalogs.CatalogReads:
    """What the node's catalog read, and why it was last compiled."""
    return catalogs.show_why(service, name)


@router.delete("/nodes/{name}")
def retire(service: Service, caller: LimitedAdmin, name: str) -> MemberDelivered:
    """Revokes the node's certificate, cuts it off from the broker, and withdraws its exports."""
    return nodes.retire_node(service, caller, name)


@router.get("/freezes")
def list_freezes(service: Seen, paging: Paged) -> Page[FreezeRow]:
    return freezes.list_freezes(service, paging)


@router.post("/freeze")
def freeze(service: Service, caller: LimitedOperator, body: requests.Freeze) -> freezes.FreezeChange:
    """Makes every run of the nodes a noop. The target `*` also covers nodes that join later."""
    return freezes.freeze(service, caller, body.target, body.reason)


@router.post("/thaw")
def thaw(service: Service, caller: LimitedOperator, body: requests.Targeted) -> freezes.FreezeChange:
    return freezes.thaw(service, caller, body.target)
