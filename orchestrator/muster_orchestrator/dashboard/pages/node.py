"""One node: its runs, facts, catalog and dependency graph, and why it last compiled."""

from collections.abc import Callable, Iterator
from typing import Any, Final

from fastapi import APIRouter, Response

from muster_orchestrator.api import nodes as api
from muster_orchestrator.api.reports import list_reports, show_report
from muster_orchestrator.dashboard.convergence import node_states
from muster_orchestrator.dashboard.drawing.dependencies import Dependencies
from muster_orchestrator.dashboard.page_context import PageContext, PageRoute, Visiting
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.dashboard.wording import value_text
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import PageRequest
from muster_proto.errors import NotFound

_GRAVEST_LAST: Final = ("changed", "pending", "skipped", "failed")
router = APIRouter(route_class=PageRoute, prefix="/nodes/{name}")


def _node(visit: PageContext, name: str) -> Record:
    node = api.show_node(visit.service, name)
    with visit.context.database.read() as connection:
        return {**node, "state": node_states(connection, visit.context.stale_before(), name).get(name, "stale")}


def _if_any(read: Callable[[Orchestrator, str], Record], visit: PageContext, name: str) -> Record | None:
    """A node that has never run has no facts and no catalog, which is no error."""
    try:
        return read(visit.service, name)
    except NotFound:
        return None


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Paths are as the query language writes them."""
    if isinstance(value, dict) and (value or not path):
        for key in sorted(value):
            step = f'"{key}"' if "." in key else key
            yield from _leaves(value[key], f"{path}.{step}" if path else step)
    else:
        yield path, value_text(value)


@router.get("")
def show_runs(visit: Visiting, name: str, after: After = None) -> Response:
    node = _node(visit, name)
    return visit.show("node/runs", node=node, reports=list_reports(visit.service, PageRequest(50, after), name))


@router.get("/facts")
def show_facts(visit: Visiting, name: str, q: str = "", page: PageNumber = 1) -> Response:
    node, stored, sought = _node(visit, name), _if_any(api.show_facts, visit, name), q.strip().lower()
    facts = [fact for fact in _leaves(stored["facts"] if stored else {}) if sought in " ".join(fact).lower()]
    return visit.show("node/facts", node=node, stored=stored, q=q, listed=slice_of(facts, page, 500))


@router.get("/catalog")
def show_catalog(visit: Visiting, name: str, q: str = "", page: PageNumber = 1) -> Response:
    node, catalog = _node(visit, name), _if_any(api.show_catalog, visit, name)
    resources = [
        {**resource, "ref": ref, "exported": part == "exports"}
        for part in ("resources", "exports")
        for resource in (catalog[part] if catalog else ())
        if q.strip().lower() in (ref := f"{resource['type']}[{resource['title']}]").lower()
    ]
    return visit.show("node/catalog", node=node, catalog=catalog, q=q, listed=slice_of(resources, page, 100))


@router.get("/graph")
def show_graph(visit: Visiting, name: str, ref: str = "") -> Response:
    node, catalog = _node(visit, name), _if_any(api.show_catalog, visit, name)
    if catalog is None:
        return visit.show("node/graph", node=node, drawing=None)
    graph = Dependencies({"resources": catalog["resources"], "edges": catalog["edges"]})
    touched = show_report(visit.service, node["report"])["resources"] if node["report"] else []
    outcomes = {
        each: status
        for status in _GRAVEST_LAST
        for resource in touched
        if resource["status"] == status
        for each in (resource["ref"], graph.home(resource["ref"]))
    }
    home = graph.home(ref)
    drawing = graph.within(home) if ref else graph.among_classes()
    return visit.show("node/graph", node=node, drawing=drawing, home=home, chosen=ref, outcomes=outcomes)


@router.get("/why")
def show_why(visit: Visiting, name: str, page: PageNumber = 1) -> Response:
    node, why = _node(visit, name), _if_any(api.show_why, visit, name)
    return visit.show("node/why", node=node, why=why, listed=slice_of(why["files"] if why else [], page, 300))
