"""The entities that are made of facts. `trusted` is among them, and comes from the node's certificate alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Final

import orjson
from sqlalchemy import ColumnElement, Text, cast, func, select

from muster_model.puppetdb.paths import MISSING, leaves_of
from muster_orchestrator.inventory.facts import Facts, group_keys, open_facts
from muster_orchestrator.inventory.topics import NODES, RUNS, fact_topic
from muster_orchestrator.puppetdb.entities.entity import Entity, Scope, absent, carriers, expanded
from muster_orchestrator.puppetdb.entities.nodes import by_view, environment, of_nodes
from muster_orchestrator.puppetdb.relations import Field, Key, Relation, Row, View
from muster_orchestrator.puppetdb.values import Kind
from muster_orchestrator.store.database import chunks, json_at
from muster_orchestrator.store.tables import fact_groups, factsets, nodes

MOST_JOINS: Final = 20
"""SQLite joins only so many tables, so further groups are looked up row by row."""
_TRUSTED: Final = "trusted"
_TYPES: Final = {str: "string", int: "integer", float: "float", bool: "boolean", type(None): "null"}
facts_time: Final = func.nullif(factsets.c.at, 0.0)
"""Saved facts may not say when they were gathered."""


def _trusted(name: str, extensions: Mapping[str, Any]) -> Row:
    hostname, _, domain = name.partition(".")
    names = {"certname": name, "hostname": hostname, "domain": domain or None}
    return names | {"authenticated": "remote", "extensions": extensions, "external": {}}


def _parsed(text: str | None) -> Any:
    return MISSING if text is None else orjson.loads(text)


def _json_key(value: Any) -> str | None:
    """Equal numbers and hashes can be spelt in several ways."""
    return orjson.dumps(value).decode() if isinstance(value, str | bool) else None


def _json_field(text: ColumnElement[str], topic: str) -> Field:
    return Field(Kind.JSON, (text,), pick=_parsed, encode=_json_key, topic=topic)


def _load_trusted(keys: Collection[Key]) -> Iterator[tuple[Key, Row]]:
    return ((key, _trusted(key[0], orjson.loads(key[1]))) for key in keys)


def trusted_field(steps: Sequence[str]) -> Field:
    if len(steps) > 1 and steps[0] == "extensions":
        return _json_field(json_at(nodes.c.extensions, steps[1:]), NODES)
    if list(steps) == ["certname"]:
        return Field(Kind.JSON, (nodes.c.name,), encode=lambda value: value if isinstance(value, str) else None)
    return Field(Kind.JSON, (nodes.c.name, cast(nodes.c.extensions, Text)), _load_trusted).within(steps)


def _group_shown(view: View, group: Any) -> ColumnElement[Any]:
    return by_view(view, group.c.facts, func.coalesce(group.c.published, group.c.facts))


class FactFields:
    """The fields that name a fact. Each joins its group to the relation, once."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._groups: dict[int, ColumnElement[Any]] = {}

    def __call__(self, steps: Sequence[str]) -> Field:
        if steps[0] == _TRUSTED:
            return trusted_field(steps[1:])
        texts = [json_at(self._group(key), steps) for key in group_keys(steps)]
        return _json_field(func.coalesce(*texts) if len(texts) > 1 else texts[0], fact_topic(steps))

    def _group(self, key: int) -> ColumnElement[Any]:
        relation = self._relation
        if key not in self._groups and len(self._groups) >= MOST_JOINS:
            group = fact_groups.alias()
            mine = select(_group_shown(relation.view, group)).where(group.c.key == key, group.c.node == nodes.c.name)
            return mine.correlate(nodes).scalar_subquery()
        if key not in self._groups:
            group = fact_groups.alias()
            relation.source = relation.source.outerjoin(group, (group.c.key == key) & (group.c.node == nodes.c.name))
            self._groups[key] = _group_shown(relation.view, group)
        return self._groups[key]


def _with_facts(scope: Scope, fields: dict[str, Field]) -> Relation:
    scope.view.require("facts")
    return of_nodes(scope, nodes.join(factsets, factsets.c.node == nodes.c.name), environment() | fields)


def _all_facts(view: View, names: Collection[str]) -> Iterator[tuple[str, Facts]]:
    """In the order of their names."""
    sealed = by_view(view, factsets.c.sealed, func.coalesce(factsets.c.published, factsets.c.sealed))
    shown = select(nodes.c.name, nodes.c.extensions, sealed).join(factsets, factsets.c.node == nodes.c.name)
    for part in chunks(sorted(names), 200):
        rows = view.connection.execute(shown.where(nodes.c.name.in_(part)).order_by(nodes.c.name)).all()
        for name, extensions, facts in rows:
            yield name, open_facts(view.cipher, name, facts) | {_TRUSTED: _trusted(name, extensions)}


def _whole_facts(view: View) -> Field:
    def load(keys: Collection[Key]) -> Iterator[tuple[Key, tuple[str, Facts]]]:
        return (((name,), (name, facts)) for name, facts in _all_facts(view, [name for (name,) in keys]))

    return Field(Kind.DOCUMENT, (nodes.c.name,), load, lambda loaded: loaded[1], topic=RUNS)


def inventory(scope: Scope) -> Entity:
    timestamp = Field.column(Kind.TIME, facts_time, topic=RUNS)
    fields = {"timestamp": timestamp, "facts": _whole_facts(scope.view), _TRUSTED: trusted_field(())}
    relation = _with_facts(scope, fields)
    relation.dotted = {"facts": FactFields(relation), _TRUSTED: trusted_field}
    return Entity(relation)


def factsets_entity(scope: Scope) -> Entity:
    def listed(loaded: tuple[str, Facts]) -> Row:
        name, facts = loaded
        return expanded(f"factsets/{name}/facts", [{"name": each, "value": facts[each]} for each in facts])

    whole, timestamp = _whole_facts(scope.view), Field.column(Kind.TIME, facts_time, topic=RUNS)
    fields = {
        "timestamp": timestamp,
        "producer_timestamp": timestamp,
        **absent("producer"),
        "hash": whole.derive(Kind.TEXT, lambda facts: scope.view.cipher.digest(facts)[:40]),
        "facts": replace(whole, pick=listed),
    }
    return Entity(_with_facts(scope, fields))


def _one_value(scope: Scope, steps: Sequence[str], constants: dict[str, Field]) -> Relation:
    """For a query that names its fact, which SQL can then find."""
    relation = _with_facts(scope, constants)
    relation.fields["value"] = value = replace(FactFields(relation)(steps), kind=Kind.VALUE)
    relation.resolve("value")
    if value.load is None:
        relation.where.append(value.key[0].is_not(None))
    return relation


def _facts_of(relation: Relation, names: Sequence[str] | None) -> Iterator[tuple[Row, Facts]]:
    """Each row of the relation with its node's facts: those with these names, or all."""
    relation.view.topics.update([RUNS] if names is None else (fact_topic([name]) for name in names))
    owners = {row["certname"]: row for row, _ in carriers(relation)}
    for node, facts in _all_facts(relation.view, owners):
        yield owners[node], facts if names is None else {name: facts[name] for name in names if name in facts}


def top_level_facts(scope: Scope) -> Entity:
    if (name := scope.text("name")) is not None:
        return Entity(_one_value(scope, [name], {"name": Field.constant(Kind.TEXT, name)}))
    relation = _with_facts(scope, {})

    def expand() -> Iterator[Row]:
        for owner, facts in _facts_of(relation, scope.texts("name")):
            yield from (owner | {"name": name, "value": facts[name]} for name in sorted(facts))

    return Entity(relation, expand, {"name": Kind.TEXT, "value": Kind.VALUE})


def fact_names(view: View) -> list[str]:
    return sorted({name for _, facts in _facts_of(_with_facts(Scope(view), {}), None) for name in facts})


def _only_path(scope: Scope) -> list[str] | None:
    """The one path that a query names, if it has keys alone. SQL can't tell the index 0 from the key "0"."""
    match scope.choices.get("path"):
        case [[str(first), *_] as path] if first != _TRUSTED:
            return path if all(isinstance(step, str) and not step.lstrip("-").isdigit() for step in path) else None
    return None


def _leaves(relation: Relation, names: Sequence[str] | None) -> Iterator[Row]:
    for owner, facts in _facts_of(relation, names):
        for path, value in leaves_of(dict(sorted(facts.items()))):
            yield owner | {"name": path[0], "path": list(path), "value": value}


def fact_contents(scope: Scope) -> Entity:
    if path := _only_path(scope):
        constants = {"name": Field.constant(Kind.TEXT, path[0]), "path": Field.constant(Kind.PATH, path)}
        relation = _one_value(scope, path, constants)
        relation.where.append(func.substr(relation.fields["value"].key[0], 1, 1).not_in(["[", "{"]))
        return Entity(relation)
    relation = _with_facts(scope, {})
    kinds = {"name": Kind.TEXT, "path": Kind.PATH, "value": Kind.VALUE}
    return Entity(relation, partial(_leaves, relation, scope.texts("name")), kinds)


def fact_paths(scope: Scope) -> Entity:
    owners = _with_facts(scope, {})

    def expand() -> Iterator[Row]:
        found: dict[tuple[tuple[Any, ...], str], None] = {}
        for _, facts in _facts_of(owners, scope.texts("name")):
            found.update(((path, _TYPES[type(value)]), None) for path, value in leaves_of(facts))
        for path, kind in sorted(found, key=str):
            yield {"name": path[0], "path": list(path), "type": kind, "depth": len(path) - 1}

    kinds = {"name": Kind.TEXT, "path": Kind.PATH, "type": Kind.TEXT, "depth": Kind.NUMBER}
    return Entity(replace(owners, fields={}), expand, kinds, unlisted=["depth"])
