"""Says which parts of a query name something that no node has, and what may have been meant.

These are no errors: `not facts.gpu` is a fair question in a fleet that has none.
"""

import difflib
from collections.abc import Iterable, Iterator
from typing import Final

from sqlalchemy import Connection, exists, func, select

from muster_model.puppetdb.paths import leaves_of
from muster_model.reference import Reference
from muster_model.targets.syntax import Name, Not, Query, Test
from muster_orchestrator.inventory.facts import has_fact, plain_fact_values
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.resources import node_resources, resource_id
from muster_orchestrator.store.tables import fact_groups, nodes, resource_names

MOST_HINTS: Final = 5
MOST_CANDIDATES: Final = 5000
SAMPLED_NODES: Final = 50


def find_hints(connection: Connection, query: Query) -> list[str]:
    hints: dict[str, None] = {}
    for test in _tests(query):
        if len(hints) < MOST_HINTS and (hint := _hint(connection, test)):
            hints[hint] = None
    return list(hints)


def field_meant(connection: Connection, word: str) -> str | None:
    """The fact or trusted value that a bare word names on some node."""
    if has_fact(connection, word):
        return f"facts.{word}"
    known = _extensions(connection)
    return next((f"trusted.{name}" for name in (word, f"pp_{word}") if name in known), None)


def did_you_mean(word: str, candidates: Iterable[str], prefix: str = "") -> str:
    by_case = {candidate.lower(): candidate for candidate in candidates}
    close = difflib.get_close_matches(word[:200].lower(), by_case, 1, 0.7)
    return f" Did you mean {prefix}{by_case[close[0]]}?" if close else ""


def _tests(query: Query) -> Iterator[Test]:
    if isinstance(query, Test):
        yield query
    elif isinstance(query, Not):
        yield from _tests(query.query)
    elif not isinstance(query, Name):
        for part in query.queries:
            yield from _tests(part)


def _hint(connection: Connection, test: Test) -> str | None:
    if test.field.startswith("facts."):
        return _fact_hint(connection, test)
    if test.field.startswith("trusted."):
        name, known = test.field.removeprefix("trusted.").removeprefix("extensions."), _extensions(connection)
        if name not in known:
            return f"No certificate has the extension {name[:200]}.{did_you_mean(name, known, 'trusted.')}"
    if test.field in ("class", "resource") and test.operator == "=":
        return _resource_hint(connection, test)
    if test.field == "environment" and test.operator == "=":
        used = {
            name for row in connection.execute(select(nodes.c.environment, nodes.c.branch).distinct()) for name in row
        }
        if test.value not in used:
            return f"No node is in the environment {test.value}.{did_you_mean(test.value, filter(None, used))}"
    return None


def _fact_hint(connection: Connection, test: Test) -> str | None:
    path = test.field.removeprefix("facts.")
    if not has_fact(connection, path):
        return f"No node has the fact {path[:200]}.{did_you_mean(path, _fact_paths(connection), 'facts.')}"
    if test.operator != "=":
        return None
    values = set(plain_fact_values(connection, path).values())
    if len(values) >= MOST_CANDIDATES or test.value in values or test.value[:1].isdigit():
        return None
    advice = did_you_mean(test.value, values)
    return f"No node's {path[:200]} is {test.value}.{advice}" if advice else None


def _fact_paths(connection: Connection) -> list[str]:
    """Those of a few nodes, so that the size of the fleet does not matter."""
    sample = select(nodes.c.name).where(active).order_by(func.random()).limit(SAMPLED_NODES)
    groups = connection.scalars(select(fact_groups.c.facts).where(fact_groups.c.node.in_(sample)))
    paths = {path for facts in groups for path, _ in leaves_of(facts)}
    spelt = (".".join(f'"{step}"' if "." in str(step) else str(step) for step in path) for path in paths)
    return sorted(spelt)[:MOST_CANDIDATES]


def _resource_hint(connection: Connection, test: Test) -> str | None:
    kind, title = Reference.typed(f"Class[{test.value}]" if test.field == "class" else test.value)
    if connection.scalar(select(exists().where(node_resources.c.resource == resource_id(kind, title)))):
        return None
    held = exists().where(node_resources.c.resource == resource_names.c.id)
    of_kind = select(resource_names.c.title).where(resource_names.c.type == kind, held)
    titles = connection.scalars(of_kind.limit(MOST_CANDIDATES)).all()
    if test.field == "class":
        return f"No catalog has the class {test.value}.{did_you_mean(test.value, map(str.lower, titles))}"
    return f"No catalog has {test.value}.{did_you_mean(test.value, (f'{kind}[{each}]' for each in titles))}"


def _extensions(connection: Connection) -> set[str]:
    return {name for extensions in connection.scalars(select(nodes.c.extensions).where(active)) for name in extensions}
