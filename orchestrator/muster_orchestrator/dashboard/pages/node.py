"""One node: its runs, facts, catalog and dependency graph, and why it last compiled."""

from collections.abc import Callable, Iterator
from typing import Any, Final, TypeVar

from fastapi import APIRouter, Response

from muster_model.catalog import ref_of
from muster_orchestrator.dashboard.drawing.dependencies import Dependencies
from muster_orchestrator.dashboard.page_context import LimitedPage, PageContext, PageRoute
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.dashboard.wording import value_text
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import catalogs, history, nodes
from muster_orchestrator.usecases.branch_pins import find_pin
from muster_orchestrator.usecases.convergence import show_node
from muster_orchestrator.usecases.deploys import environment_reach
from muster_orchestrator.usecases.groups import groups_of_node
from muster_proto.errors import NotFound

T = TypeVar("T")
_GRAVEST_LAST: Final = ("changed", "pending", "skipped", "failed")
router = APIRouter(route_class=PageRoute, prefix="/nodes/{name}")


def _if_any(read: Callable[[Orchestrator, str], T], page: PageContext, name: str) -> T | None:
    """A node that has never run has no facts and no catalog, which is no error."""
    try:
        return read(page.service, name)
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
def show_runs(page: LimitedPage, name: str, after: After = None) -> Response:
    node = show_node(page.service, name)
    return page.show(
        "node/runs", node=node, reports=history.list_reports(page.service, PageRequest(50, after), node=name)
    )


@router.get("/facts")
def show_facts(page: LimitedPage, name: str, q: str = "", page_number: PageNumber = 1) -> Response:
    node, stored, sought = show_node(page.service, name), _if_any(nodes.show_facts, page, name), q.strip().lower()
    facts = [fact for fact in _leaves(stored["facts"] if stored else {}) if sought in " ".join(fact).lower()]
    return page.show("node/facts", node=node, stored=stored, q=q, listed=slice_of(facts, page_number, 500))


@router.get("/catalog")
def show_catalog(page: LimitedPage, name: str, q: str = "", page_number: PageNumber = 1) -> Response:
    node, catalog = show_node(page.service, name), _if_any(catalogs.show_catalog, page, name)
    parts = {False: catalog["resources"], True: catalog["exports"]} if catalog else {}
    resources = []
    for exported, listed in parts.items():
        for resource in listed:
            ref = ref_of(resource)
            if q.strip().lower() in ref.lower():
                resources.append({**resource, "ref": ref, "exported": exported})
    return page.show("node/catalog", node=node, catalog=catalog, q=q, listed=slice_of(resources, page_number, 100))


@router.get("/graph")
def show_graph(page: LimitedPage, name: str, ref: str = "") -> Response:
    node, catalog = show_node(page.service, name), _if_any(catalogs.show_catalog, page, name)
    if catalog is None:
        return page.show("node/graph", node=node, drawing=None)
    graph = Dependencies({"resources": catalog["resources"], "edges": catalog["edges"]})
    touched = history.show_report(page.service, node["report"])["resources"] if node["report"] else []
    outcomes = {
        each: status
        for status in _GRAVEST_LAST
        for resource in touched
        if resource["status"] == status
        for each in (resource["ref"], graph.home(resource["ref"]))
    }
    home = graph.home(ref)
    drawing = graph.within(home) if ref else graph.among_classes()
    return page.show("node/graph", node=node, drawing=drawing, home=home, chosen=ref, outcomes=outcomes)


@router.get("/groups")
def show_groups(page: LimitedPage, name: str) -> Response:
    return page.show(
        "node/groups",
        node=show_node(page.service, name),
        groups=groups_of_node(page.service, name),
        why=_if_any(catalogs.show_why, page, name),
        pin=find_pin(page.service, name),
        environments=[each["name"] for each in environment_reach(page.service)],
    )


@router.get("/why")
def show_why(page: LimitedPage, name: str, page_number: PageNumber = 1) -> Response:
    node, why = show_node(page.service, name), _if_any(catalogs.show_why, page, name)
    absent = set(why["absent_files"]) if why else set()
    found = [read for read in why["files"] if read["path"] not in absent] if why else []
    return page.show("node/why", node=node, why=why, listed=slice_of(found, page_number, 300))
