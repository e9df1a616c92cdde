"""Which nodes a confined environment's code runs on, and which nodes any code may learn of."""

from functools import cache, partial
from typing import Final

from sqlalchemy import Connection, select

from muster_model.confinement import covers
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.groups.classification import Classification
from muster_orchestrator.confinement import confined_patterns, is_confined
from muster_orchestrator.inventory.groups import expected_classifications
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.workers import may_classify
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.groups import live_version, read_groups
from muster_orchestrator.store.sight import Sight
from muster_orchestrator.store.tables import catalogs, nodes

_COMPILED_IN: Final = select(nodes.c.name, catalogs.c.environment).outerjoin(catalogs, catalogs.c.node == nodes.c.name)


def residents(connection: Connection, cipher: ColumnCipher, environment: str) -> set[str]:
    """Those that would get a confined environment at their next run. Only production is to be had for the asking."""
    expected = expected_classifications(connection, read_groups(connection, cipher, live_version(connection)))
    may_stay = environment == DEFAULT_ENVIRONMENT or may_classify(connection)
    found = set()
    for name, last in connection.execute(_COMPILED_IN.where(active)):
        classification = expected.get(name)
        given = classification.environment if isinstance(classification, Classification) else ""
        if given == environment or (not given and may_stay and (last or DEFAULT_ENVIRONMENT) == environment):
            found.add(name)
    return found


def sight_of_queries(connection: Connection, environment: str) -> Sight | None:
    """Confined code learns only of the nodes that have its own catalogs. Other code asks about the whole fleet."""
    if not (environment and is_confined(connection, environment)):
        return None
    own = select(catalogs.c.node).where(catalogs.c.environment == environment)
    return Sight(frozenset(connection.scalars(own)), frozenset([environment]))


def sight_of_exports(connection: Connection, environment: str, within: Sight | None = None) -> Sight | None:
    """Exports neither enter a confined environment nor leave it: an exported resource is root on its collector."""
    sight = sight_of_queries(connection, environment)
    if sight is None and (patterns := confined_patterns(connection)):
        confined = cache(partial(covers, patterns))
        compiled = connection.execute(_COMPILED_IN).all()
        sight = Sight(frozenset(name for name, last in compiled if not (last and confined(last))))
    return Sight(sight.nodes & within.nodes) if sight and within else sight or within
