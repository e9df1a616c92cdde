"""Keeps each node's last facts: whole and sealed, and in groups that SQL can look into.

A group is a JSON object in a row of its own. A hash or an array has one to itself, and the plain facts share a few. So
a query reads little more than the fact that it names, and a run rewrites only the groups in which something changed.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Final

import orjson
from sqlalchemy import ColumnElement, Connection, FromClause, bindparam, delete, func, select, update
from typing_extensions import TypedDict

from muster_model.puppetdb.paths import dig, steps_of
from muster_model.targets.matching import fact_text, value_matcher
from muster_model.targets.syntax import Test
from muster_orchestrator.inventory.topics import NODES, note_changed_facts, note_topics
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, json_at, upsert
from muster_orchestrator.store.tables import fact_groups, factsets

PLAIN_GROUPS: Final = 8
OTHER_GROUPS: Final = 4096
"""It bounds a node's rows. Facts whose names fall on one key share the group."""
_PUBLISHED: Final = func.coalesce(factsets.c.published, factsets.c.sealed)
_FACTSET: Final = select(factsets).where(factsets.c.node == bindparam("node"))
_CLAIM_FACTSET: Final = _FACTSET.with_for_update()
_ESCAPED_NUL: Final = re.compile(rb"(?<!\\)((?:\\\\)*)\\u0000")

Facts = dict[str, Any]


class Factset(TypedDict):
    """A node's last facts, and when it sent them."""

    at: float
    facts: Facts


class FactValue(TypedDict):
    """One fact on one node. The value is null where the node lacks the fact."""

    node: str
    value: Any


def group_key(name: str, *, plain: bool) -> int:
    checksum = zlib.crc32(name.encode())
    return checksum % PLAIN_GROUPS if plain else PLAIN_GROUPS + checksum % OTHER_GROUPS


def group_keys(steps: Sequence[str]) -> list[int]:
    """The groups in which the value at a path may be."""
    return [group_key(steps[0], plain=plain) for plain in ((False, True) if len(steps) == 1 else (False,))]


def _groups(facts: Mapping[str, Any]) -> dict[int, bytes]:
    """Each group's JSON, without the NUL characters that PostgreSQL can't look past."""
    groups: dict[int, Facts] = {}
    for name, value in facts.items():
        groups.setdefault(group_key(name, plain=not isinstance(value, dict | list)), {})[name] = value
    texts = {key: orjson.dumps(group) for key, group in groups.items()}
    return {key: _ESCAPED_NUL.sub(rb"\1", text) if b"\\u0000" in text else text for key, text in texts.items()}


def _group_rows(facts: Facts, published: Facts | None) -> dict[int, tuple[bytes, bytes | None]]:
    stored = _groups(facts)
    shown = stored if published is None else _groups(published)
    pairs = {key: (stored.get(key, b"{}"), shown.get(key, b"{}")) for key in stored.keys() | shown.keys()}
    return {key: (own, None if other == own else other) for key, (own, other) in pairs.items()}


def _regroup(
    connection: Connection, node: str, before: tuple[Facts, Facts | None], after: tuple[Facts, Facts | None]
) -> None:
    """Each pair has the node's facts, and those that other nodes see instead. It writes only the groups that differ."""
    old, new = _group_rows(*before), _group_rows(*after)
    for keys in chunks(old.keys() - new.keys()):
        connection.execute(delete(fact_groups).where(fact_groups.c.node == node, fact_groups.c.key.in_(keys)))
    rows = [
        {"key": key, "node": node, "facts": orjson.Fragment(facts), "published": shown and orjson.Fragment(shown)}
        for key, (facts, shown) in new.items()
        if old.get(key) != (facts, shown)
    ]
    upsert(connection, fact_groups, rows)


def _read_both(connection: Connection, cipher: ColumnCipher, node: str) -> tuple[float, Facts, Facts | None] | None:
    """When they were sent, the facts, and any that other nodes see instead. It locks them."""
    row = connection.execute(_CLAIM_FACTSET, {"node": node}).first()
    if row is None:
        return None
    return row.at, open_facts(cipher, node, row.sealed), row.published and open_facts(cipher, node, row.published)


def open_facts(cipher: ColumnCipher, node: str, sealed: bytes) -> Facts:
    facts: Facts = cipher.open(sealed, f"facts of {node}")
    return facts


def read_facts(connection: Connection, cipher: ColumnCipher, node: str) -> Factset | None:
    row = connection.execute(_FACTSET, {"node": node}).first()
    return None if row is None else Factset(at=row.at, facts=open_facts(cipher, node, row.sealed))


def read_published_facts(connection: Connection, cipher: ColumnCipher, node: str) -> Facts:
    """As other nodes see them."""
    sealed = connection.scalar(select(_PUBLISHED).where(factsets.c.node == node))
    return {} if sealed is None else open_facts(cipher, node, sealed)


def release_facts(connection: Connection, cipher: ColumnCipher, node: str) -> None:
    _, facts, published = _read_both(connection, cipher, node) or (0, {}, None)
    if published is not None:
        _regroup(connection, node, (facts, published), (facts, None))
        note_changed_facts(connection, published, facts)
        connection.execute(update(factsets).where(factsets.c.node == node).values(published=None))


def store_facts(
    connection: Connection, cipher: ColumnCipher, node: str, facts: Facts, at: float, *, hold: bool = False
) -> None:
    """It writes nothing when newer facts are there. With `hold`, other nodes go on seeing what they saw before."""
    held = _read_both(connection, cipher, node)
    held_at, old, old_published = held or (at, {}, None)
    if held_at > at:
        return
    shown = old if old_published is None else old_published
    published = shown if hold and held else None
    _regroup(connection, node, (old, old_published), (facts, published))
    if held is None:
        note_topics(connection, NODES)
    if published is None:
        note_changed_facts(connection, shown, facts)
    place = f"facts of {node}"
    sealed_published = None if published is None else cipher.seal(published, place)
    upsert(
        connection,
        factsets,
        [{"node": node, "at": at, "sealed": cipher.seal(facts, place), "published": sealed_published}],
    )


def group_stored_facts(connection: Connection, cipher: ColumnCipher, node: str) -> None:
    """For facts that were stored before there were groups."""
    if held := _read_both(connection, cipher, node):
        _regroup(connection, node, ({}, None), held[1:])


def forget_facts(connection: Connection, node: str) -> None:
    for table in (fact_groups, factsets):
        connection.execute(delete(table).where(table.c.node == node))


def stored_fact(steps: Sequence[str]) -> FromClause:
    """The `node` and the JSON `text` of the value at a path, for each node that has one."""
    text: ColumnElement[str] = json_at(fact_groups.c.facts, steps)
    found = select(fact_groups.c.node, text.label("text")).where(fact_groups.c.key.in_(group_keys(steps)))
    return found.where(text.is_not(None), text != "null").subquery()


def has_fact(connection: Connection, path: str) -> bool:
    """Whether any node has a value at this path."""
    return connection.execute(select(stored_fact(steps_of(path))).limit(1)).first() is not None


def nodes_by_fact(connection: Connection, test: Test) -> frozenset[str]:
    """Those that pass a test of `facts.PATH`."""
    value_passes = value_matcher(test)
    passes = cache(lambda text: value_passes(orjson.loads(text)))
    rows = connection.execute(select(stored_fact(steps_of(test.field.removeprefix("facts.")))))
    return frozenset(node for node, text in rows if passes(text))


def plain_fact_values(connection: Connection, path: str) -> dict[str, str]:
    """The value at a path on each node where it is no hash or array."""
    rows = connection.execute(select(stored_fact(steps_of(path))))
    return {node: fact_text(orjson.loads(text)) for node, text in rows if text[0] not in "[{"}


def fact_of_nodes(connection: Connection, cipher: ColumnCipher, path: str, names: list[str]) -> list[FactValue]:
    values = dict.fromkeys(names)
    for part in chunks(names):
        for row in connection.execute(select(factsets).where(factsets.c.node.in_(part))):
            values[row.node] = dig(open_facts(cipher, row.node, row.sealed), steps_of(path))
    return [{"node": node, "value": value} for node, value in values.items()]
