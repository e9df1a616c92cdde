"""The list of nodes, narrowed by a query, a state or a cause of failure."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from muster_model.puppetdb.errors import BadQuery
from muster_orchestrator.dashboard.page_context import LimitedPage, PageRoute
from muster_orchestrator.dashboard.slices import PageNumber, slice_of
from muster_orchestrator.usecases.convergence import NodeFilter, failure_causes, filter_nodes, show_nodes

Filter = Annotated[NodeFilter, Depends()]
router = APIRouter(route_class=PageRoute)


@router.get("/nodes")
def list_nodes(page: LimitedPage, wanted: Filter, page_number: PageNumber = 1) -> Response:
    try:
        chosen = filter_nodes(page.service, wanted)
    except BadQuery as problem:
        return page.show("nodes", problem.status, wanted=wanted, problem=problem)
    listed = slice_of(list(chosen.states), page_number, 50)
    return page.show("nodes", wanted=wanted, chosen=chosen, listed=listed, nodes=show_nodes(page.service, listed.rows))


@router.get("/failures")
def list_failures(page: LimitedPage, page_number: PageNumber = 1) -> Response:
    return page.show("failures", listed=slice_of(failure_causes(page.service), page_number, 50))
