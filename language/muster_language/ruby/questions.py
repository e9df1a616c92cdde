"""The answers to Ruby's questions about the code, types and settings, which no scope affects."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Final

from muster_language import types
from muster_language.arithmetic import arithmetic
from muster_language.catalog.names import add_tags
from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.numbers import parse_number
from muster_language.text import to_text
from muster_language.types.wrappers import is_iterable
from muster_language.values import MISSING, Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

ITEM_LIMIT: Final = 1_000_000


def _kind(run: Compilation, name: str) -> list[Value] | None:
    found = run.loader.kind(name) or run.loader.definition(name)
    if isinstance(found, Schema):
        return ["builtin", found.name, sorted(found.attributes or ()), list(found.key_attributes)]
    return [found.keyword, found.name, sorted(found.attributes), found.module_name] if found else None


def _definition(run: Compilation, keyword: str, name: str, detail: str) -> Value:
    found = run.node_scope.frame.definition if keyword == "node" else run.loader.definition(name)
    if found is None:
        return None
    if detail == "parameters":
        declared = found.signature.checks(run.top).types
        return {each: declared.get(each) for each in found.signature.names}
    if detail == "parent":
        return getattr(found, "parent", None)
    return run.inputs.real_path(found.place.source.path) if detail == "file" else found.place.line


def _node_parameters(run: Compilation) -> dict[str, Value]:
    return {**run.inputs.fact(()), **run.node.parameters, "environment": run.settings.environment}


def _log(run: Compilation, level: str, text: str, once: str | None) -> None:
    if once is None or once not in run.ruby.warned:
        run.log(level, text)
    if once is not None:
        run.ruby.warned.add(once)


def _setting(run: Compilation, name: str) -> Value:
    value = run.setting(name)
    return None if value is MISSING else value


def _type_attribute(run: Compilation, ptype: types.PType, name: str) -> list[Value]:
    from muster_language.ruby.type_attributes import type_attribute

    return type_attribute(ptype, name)


def _merge(run: Compilation, merge: Value, high: Value, low: Value) -> Value:
    from muster_language.hiera.merge import strategy_for

    return strategy_for(merge).search([high, low], lambda value: value)


def _is_version_range(run: Compilation, text: str) -> bool:
    from muster_language.rich.semver import SemVerRange

    try:
        SemVerRange.parse(text)
    except PuppetError:
        return False
    return True


def _query(run: Compilation, query: Value) -> Value:
    from muster_language.functions.resources import puppetdb_query

    return puppetdb_query(run.top, query)


def _to_data(run: Compilation, value: Value) -> Value:
    from muster_language.richdata import to_rich_data

    return to_rich_data(value)


def _from_data(run: Compilation, data: Value) -> Value:
    from muster_language.richdata import from_rich_data

    return from_rich_data(data, run.parse_type)


def _iterate(run: Compilation, value: Value) -> list[Value]:
    from muster_language.iteration import iterate

    items = list(islice(iterate(value), ITEM_LIMIT))
    if len(items) == ITEM_LIMIT:
        raise PuppetError(f"Ruby can be given fewer than {ITEM_LIMIT:,} items to iterate over")
    return items


ANSWERS: Final[dict[str, Callable[..., Value]]] = {
    "log": _log,
    "uncacheable": lambda run, reason: run.inputs.uncacheable(reason),
    "setting": _setting,
    "node": lambda run, detail: getattr(run.node, detail),
    "is_setting": lambda run, name: run.setting(name) is not MISSING,
    "node_parameters": _node_parameters,
    "manifest": lambda run: run.inputs.real_path(run.layout.manifest()),
    "modules": lambda run: run.layout.module_names(),
    "find": lambda run, kind, name: (path := run.layout.find(kind, name)) and run.inputs.real_path(path),
    "function_exists": lambda run, name: run.function(name) is not None,
    "definition": _definition,
    "kind": _kind,
    "classes": lambda run: run.catalog.classes,
    "add_class": lambda run, name: run.catalog.add_class(name),
    "tag_catalog": lambda run, tags: add_tags(run.catalog.tags, tags),
    "tags": lambda run: list(run.catalog.tags),
    "parse_type": lambda run, text: run.parse_type(text),
    "type_named": lambda run, name: run.types.find(name),
    "type_of": lambda run, value, detail: types.type_of(value, detail),
    "instance": lambda run, wanted, value: wanted.matches(value),
    "assignable": lambda run, wanted, other: wanted.accepts(other),
    "mismatch": lambda run, wanted, value: None if wanted.matches(value) else types.describe_mismatch(wanted, value),
    "type_attribute": _type_attribute,
    "generalize": lambda run, ptype: ptype.generalize(),
    "is_iterable": lambda run, ptype: is_iterable(ptype),
    "is_version_range": _is_version_range,
    "arithmetic": lambda run, operator, left, right: arithmetic(operator, left, right),
    "number": lambda run, text: parse_number(text),
    "merge": _merge,
    "query": _query,
    "text": lambda run, value: to_text(value),
    "iterate": _iterate,
    "to_data": _to_data,
    "from_data": _from_data,
    "includes": lambda run, versions, version: versions.includes(version),
    "order": lambda run, first, second: (first > second) - (first < second),
}
