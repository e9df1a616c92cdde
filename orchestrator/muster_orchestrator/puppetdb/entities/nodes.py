"""What every entity has of its node, and the environments."""

from typing import Any, Final

from sqlalchemy import ColumnElement, FromClause, Select, case, select, true, union

from muster_model.errors import Refused
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.topics import NODES, RUNS
from muster_orchestrator.puppetdb.entities.entity import Entity, Scope
from muster_orchestrator.puppetdb.relations import Condition, Field, Relation, View
from muster_orchestrator.puppetdb.values import Kind
from muster_orchestrator.store.tables import environments, nodes

_IS_ACTIVE: Final = active & ~nodes.c.expired
_STATES: Final = {"active": _IS_ACTIVE, "inactive": ~_IS_ACTIVE, "any": true()}


def node_state(state: Any) -> Select[Any]:
    """The names of the nodes in a state. Retired and expired ones are inactive."""
    if str(state).lower() not in _STATES:
        raise Refused(f"node_state is one of {', '.join(_STATES)}")
    return select(nodes.c.name).where(_STATES[state.lower()]).correlate(None)


def of_nodes(scope: Scope, source: FromClause, fields: dict[str, Field], *where: Condition) -> Relation:
    """A relation whose source includes the table of nodes."""
    scope.view.topics.add(NODES)
    certname = {"certname": Field.column(Kind.TEXT, nodes.c.name)}
    shown = [] if scope.any_state else [_IS_ACTIVE]
    return Relation(scope.view, source, certname | fields, [nodes.c.name], [*shown, *where])


def environment() -> dict[str, Field]:
    return {"environment": Field.column(Kind.TEXT, nodes.c.environment)}


def by_view(view: View, stored: ColumnElement[Any], published: ColumnElement[Any]) -> ColumnElement[Any]:
    """Of two columns, the one that the view shows for a row's node."""
    if view.stored:
        return stored
    if not view.overlay.nodes:
        return published
    return case((nodes.c.name.in_(view.overlay.names(view.connection)), stored), else_=published)


def environments_entity(scope: Scope) -> Entity:
    scope.view.topics.add(NODES)
    used = select(nodes.c.environment).where(_IS_ACTIVE, nodes.c.environment.is_not(None))
    names = union(select(environments.c.name), used).subquery()
    # No topic covers the environments that have code and no node.
    scope.view.topics.add(RUNS)
    name = Field.column(Kind.TEXT, names.c.name)
    return Entity(Relation(scope.view, names, {"name": name}, [names.c.name]))
