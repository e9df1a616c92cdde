"""Decides whether each node is converged, and gathers the rest by state and by place."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from sqlalchemy import Connection, Text, and_, case, func, select, type_coerce

from muster_model.states import NodeStatus
from muster_orchestrator.inventory.exports import lacks_collected
from muster_orchestrator.inventory.facts import plain_fact_values
from muster_orchestrator.inventory.nodes import NodeView, active, describe_nodes, is_frozen, shown_status
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.deploys import in_line_with
from muster_orchestrator.store.tables import catalogs, collectors, environments, nodes, pins, reports
from muster_proto.errors import Refused


class Convergence(NamedTuple):
    """One state of convergence, in the words that people see."""

    label: str
    meaning: str
    converged: bool = False


STATES: Final = {
    "failed": Convergence("Failed", "Its last run or compile failed, even if its last good catalog applied"),
    "stale": Convergence("Stale", "It has stopped reporting"),
    "branch": Convergence("Branch code", "It has applied another environment's code since its last full run"),
    "partial": Convergence("Partly applied", "It has applied only some of its catalog, by a run of some tags"),
    "pending": Convergence("Pending", "Its last run was a noop that found changes to make"),
    "flapping": Convergence("Flapping", "A resource changes on every run"),
    "behind": Convergence("Old code", "It has yet to run the code that is deployed for it, or with what it collects"),
    "frozen": Convergence("Frozen", "Its runs apply nothing"),
    "disabled": Convergence("Disabled", "Its agent is disabled"),
    "new": Convergence("Never run", "It has enrolled, and sent no report"),
    "drifted": Convergence("Drift repaired", "Its last run found drift and put it right", True),
    "changed": Convergence("Changed", "Its last run made the changes that its catalog asked for", True),
    "unchanged": Convergence("Unchanged", "Its last run had nothing to do", True),
}
"""Gravest first. A node is in exactly one."""

UNCONVERGED: Final = "unconverged"
"""Stands for every state that is not converged."""

USUAL_GROUPINGS: Final = ("trusted.pp_role", "facts.role", "facts.os.name", "environment")
BY_GROUP: Final = "group"


def node_states(connection: Connection, stale_before: float, *names: str) -> dict[str, str]:
    """The state of the named nodes, or of all, in the order of their names."""
    status = type_coerce(shown_status(stale_before), Text)
    wanted = func.coalesce(pins.c.version, environments.c.version)
    # A noop run applies no version, but one that finds nothing to change under the deployed code is in line with it.
    last = select(reports.c.version).where(reports.c.id == nodes.c.report, reports.c.noop)
    in_line = func.coalesce(last.scalar_subquery() == wanted, False)
    other_catalog = select(catalogs.c.node).where(catalogs.c.node == nodes.c.name, catalogs.c.digest != nodes.c.applied)
    outdated = (func.coalesce(nodes.c.version, "") != wanted) | other_catalog.exists()
    # The nodes of a rollout see each other's exports, and nothing tracks when those change.
    awaits_others = nodes.c.name.in_(select(pins.c.node).join(collectors, collectors.c.node == pins.c.node))
    state = case(
        (status.not_in((NodeStatus.UNCHANGED, NodeStatus.CHANGED)), status),
        (nodes.c.branch.is_not(None), "branch"),
        (nodes.c.partial, "partial"),
        (nodes.c.pending > 0, "pending"),
        (nodes.c.flapping > 0, "flapping"),
        ((outdated & ~in_line) | lacks_collected | awaits_others, "behind"),
        (is_frozen, "frozen"),
        (nodes.c.drift > 0, "drifted"),
        else_=status,
    )
    statement = (
        select(nodes.c.name, state)
        .outerjoin(environments, environments.c.name == nodes.c.environment)
        .outerjoin(pins, (pins.c.node == nodes.c.name) & (pins.c.environment == nodes.c.environment))
        .where(and_(active, nodes.c.name.in_(names)) if names else active)
    )
    return dict(sorted(map(tuple, connection.execute(statement).all())))


def count_on_current_code(connection: Connection) -> int:
    """The nodes that are in line with the code that is deployed for them, which for some is a rollout's."""
    wanted = func.coalesce(pins.c.version, environments.c.version)
    joined = nodes.outerjoin(environments, environments.c.name == nodes.c.environment).outerjoin(
        pins, (pins.c.node == nodes.c.name) & (pins.c.environment == nodes.c.environment)
    )
    return connection.execute(select(func.count()).select_from(joined).where(active, in_line_with(wanted))).scalar_one()


class NodeWithState(NodeView):
    """A node, with its state of convergence."""

    state: str


def describe_with_states(connection: Connection, names: Sequence[str], stale_before: float) -> list[NodeWithState]:
    states: dict[str, str] = {}
    for part in chunks(names):
        states |= node_states(connection, stale_before, *part)
    return [{**node, "state": states[node["name"]]} for node in describe_nodes(connection, names, stale_before)]


@dataclass(frozen=True)
class Tally:
    """How many of some nodes are in each state of convergence."""

    counts: Mapping[str, int]
    """For every state, in the order of `STATES`."""

    @classmethod
    def of(cls, states: Iterable[str]) -> "Tally":
        found = Counter(states)
        return cls({state: found[state] for state in STATES})

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def converged(self) -> int:
        return sum(count for state, count in self.counts.items() if STATES[state].converged)


def grouping_values(connection: Connection, by: str) -> dict[str, str]:
    """Each node's value of a field of the query language, where it has one."""
    if by == "environment":
        statement = select(nodes.c.name, nodes.c.environment)
    elif by.startswith("facts."):
        return plain_fact_values(connection, by.removeprefix("facts."))
    elif named := re.fullmatch(r"trusted\.(?:extensions\.)?([\w.]+)", by, re.ASCII):
        statement = select(nodes.c.name, nodes.c.extensions[named[1]].as_string())
    else:
        raise Refused(f"Nodes are grouped by environment, group, facts.PATH or trusted.NAME, not by {by[:100]!r}")
    return {name: value for name, value in connection.execute(statement).all() if value is not None}


def usual_grouping(connection: Connection) -> tuple[str, dict[str, str]]:
    """The first usual field that tells some nodes from others, with its values."""
    for by in USUAL_GROUPINGS:
        values = grouping_values(connection, by)
        if len(set(values.values())) > 1:
            break
    return by, values


def tally_groups(states: Mapping[str, str], values: Mapping[str, Sequence[str]]) -> list[tuple[str | None, Tally]]:
    """The group with the most unconverged nodes comes first. Nodes that lack a value are under None."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name, state in states.items():
        own: Sequence[str | None] = values.get(name, ())
        for value in own or [None]:
            groups[value].append(state)

    def rank(value: str | None) -> tuple[int, int, str]:
        return -sum(not STATES[state].converged for state in groups[value]), -len(groups[value]), value or ""

    return [(value, Tally.of(groups[value])) for value in sorted(groups, key=rank)]
