"""Keeps each node's last facts, and an index of their values."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Final

import orjson
from sqlalchemy import Connection, bindparam, delete, exists, func, select, update
from typing_extensions import TypedDict

from muster_model.puppetdb.fields import dig
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, storable, upsert
from muster_orchestrator.store.tables import fact_values, factsets

MAX_INDEXED: Final = 50_000
MAX_PATH: Final = 500
MAX_TEXT: Final = 1000
_PUBLISHED: Final = func.coalesce(factsets.c.published, factsets.c.sealed)
_FACTSET: Final = select(factsets).where(factsets.c.node == bindparam("node"))


class Factset(TypedDict):
    """A node's last facts, and when it sent them."""

    at: float
    facts: dict[str, Any]


class FactValue(TypedDict):
    """One fact on one node. The value is null where the node lacks the fact."""

    node: str
    value: Any


def _leaves(value: Any, path: str) -> Iterator[tuple[str, tuple[str, float | None]]]:
    if len(path) > MAX_PATH:
        return
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            step = f'"{key}"' if isinstance(key, str) and "." in key else str(key)
            yield from _leaves(entry, f"{path}.{step}" if path else step)
    elif isinstance(value, bool):
        yield storable(path), (str(value).lower(), None)
    elif value is not None:
        yield storable(path), (storable(str(value), MAX_TEXT), None if isinstance(value, str) else float(value))


def _index(facts: dict[str, Any]) -> dict[str, tuple[str, float | None]]:
    return dict(islice(_leaves(facts, ""), MAX_INDEXED))


def _without_unchanged(old: dict[str, Any], new: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Leaves out the facts that are the same in both, unless the index may have been cut short."""
    if max(len(orjson.dumps(old)), len(orjson.dumps(new))) > 2 * MAX_INDEXED:
        return old, new
    same = {name for name in old.keys() & new.keys() if orjson.dumps(old[name]) == orjson.dumps(new[name])}
    return {name: old[name] for name in old.keys() - same}, {name: new[name] for name in new.keys() - same}


def has_fact(connection: Connection, path: str) -> bool:
    """Whether any node has a value at this path or below it."""
    below = (fact_values.c.path > f"{path}.") & (fact_values.c.path < f"{path}/")
    return any(connection.scalar(select(exists().where(found))) for found in (fact_values.c.path == path, below))


def read_facts(connection: Connection, cipher: ColumnCipher, node: str) -> Factset | None:
    row = connection.execute(_FACTSET, {"node": node}).first()
    return None if row is None else Factset(at=row.at, facts=cipher.open(row.sealed, f"facts of {node}"))


def read_published_facts(connection: Connection, cipher: ColumnCipher, node: str) -> dict[str, Any]:
    """As other nodes see them."""
    sealed = connection.scalar(select(_PUBLISHED).where(factsets.c.node == node))
    facts: dict[str, Any] = {} if sealed is None else cipher.open(sealed, f"facts of {node}")
    return facts


def release_facts(connection: Connection, node: str) -> None:
    connection.execute(update(factsets).where(factsets.c.node == node).values(published=None))


def store_facts(
    connection: Connection, cipher: ColumnCipher, node: str, facts: dict[str, Any], at: float, *, hold: bool = False
) -> None:
    """Writes only the values that changed, and nothing when newer facts are there.

    With `hold`, other nodes go on seeing the facts that they saw before.
    """
    held = read_facts(connection, cipher, node)
    if held and held["at"] > at:
        return
    old, new = map(_index, _without_unchanged(held["facts"] if held else {}, facts))
    _unindex(connection, node, [path for path in old if path not in new])
    changed = [(path, value) for path, value in new.items() if old.get(path) != value]
    upsert(connection, fact_values, [{"path": p, "node": node, "text": v[0], "number": v[1]} for p, v in changed])
    published = connection.scalar(select(_PUBLISHED).where(factsets.c.node == node)) if hold else None
    sealed = cipher.seal(facts, f"facts of {node}")
    upsert(connection, factsets, [{"node": node, "at": at, "sealed": sealed, "published": published}])


def forget_facts(connection: Connection, cipher: ColumnCipher, node: str) -> None:
    if held := read_facts(connection, cipher, node):
        _unindex(connection, node, list(_index(held["facts"])))
        connection.execute(delete(factsets).where(factsets.c.node == node))


def _unindex(connection: Connection, node: str, paths: list[str]) -> None:
    for part in chunks(paths):
        connection.execute(delete(fact_values).where(fact_values.c.node == node, fact_values.c.path.in_(part)))


def fact_of_nodes(connection: Connection, cipher: ColumnCipher, path: str, names: list[str]) -> list[FactValue]:
    steps = [step.strip('"') for step in re.findall(r'"[^"]*"|[^.]+', path)]
    values = dict.fromkeys(names)
    for part in chunks(names):
        for row in connection.execute(select(factsets).where(factsets.c.node.in_(part))):
            values[row.node] = dig(cipher.open(row.sealed, f"facts of {row.node}"), steps)
    return [{"node": node, "value": value} for node, value in values.items()]
