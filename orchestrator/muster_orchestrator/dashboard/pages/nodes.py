"""The list of nodes, narrowed by a query, a state or a cause of failure."""

from dataclasses import dataclass
from typing import Annotated, Final

from fastapi import APIRouter, Depends, Response
from sqlalchemy import Connection

from muster_orchestrator.dashboard.convergence import STATES, Cause, Tally, failure_causes, node_states
from muster_orchestrator.dashboard.page_context import PageRoute, Visiting
from muster_orchestrator.dashboard.slices import PageNumber, slice_of
from muster_orchestrator.inventory.nodes import describe_nodes
from muster_orchestrator.query.errors import BadQuery
from muster_orchestrator.query.selection import select_nodes
from muster_proto.errors import Refused

UNCONVERGED: Final = "unconverged"
router = APIRouter(route_class=PageRoute)


@dataclass(frozen=True)
class Chosen:
    states: dict[str, str]
    """Of the nodes that pass every filter, the gravest first."""
    tally: Tally
    """Of those that pass all but the filter by state."""
    cause: Cause | None = None


@dataclass
class Filter:
    q: str = ""
    state: str = ""
    cause: str = ""

    def choose(self, connection: Connection, stale_before: float) -> Chosen:
        if self.state not in ("", UNCONVERGED, *STATES):
            raise Refused(f"A state is {UNCONVERGED} or one of {', '.join(STATES)}")
        states, cause = node_states(connection, stale_before), None
        if self.q.strip():
            states = {name: states[name] for name in select_nodes(connection, self.q, stale_before)}
        if self.cause:
            cause = next((each for each in failure_causes(connection, stale_before) if each.key == self.cause), None)
            states = {name: states[name] for name in (cause.nodes if cause else ()) if name in states}
        by_state: dict[str, list[str]] = {state: [] for state in STATES}
        for name, state in states.items():
            by_state[state].append(name)
        chosen = {name: state for state, names in by_state.items() if self._wants(state) for name in names}
        return Chosen(chosen, Tally.of(states.values()), cause)

    def _wants(self, state: str) -> bool:
        return not STATES[state].converged if self.state == UNCONVERGED else self.state in ("", state)


Filtered = Annotated[Filter, Depends()]


@router.get("/nodes")
def list_nodes(visit: Visiting, wanted: Filtered, page: PageNumber = 1) -> Response:
    stale_before = visit.context.stale_before()
    with visit.context.database.read() as connection:
        try:
            chosen = wanted.choose(connection, stale_before)
        except BadQuery as problem:
            return visit.show("nodes", problem.status, wanted=wanted, problem=problem)
        listed = slice_of(list(chosen.states), page, 50)
        nodes = describe_nodes(connection, listed["rows"], stale_before)
    return visit.show("nodes", wanted=wanted, chosen=chosen, listed=listed, nodes=nodes)


@router.get("/failures")
def list_failures(visit: Visiting, page: PageNumber = 1) -> Response:
    with visit.context.database.read() as connection:
        causes = failure_causes(connection, visit.context.stale_before())
    return visit.show("failures", listed=slice_of(causes, page, 50))
