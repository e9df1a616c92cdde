"""The answers to Ruby's questions about the code, types and settings, which no scope affects."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Final

from muster_language import types
from muster_language.catalog.names import add_tags
from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.operators.arithmetic import arithmetic
from muster_language.types.text import to_text
from muster_language.types.wrappers import is_iterable
from muster_language.values import MISSING, Value
from muster_language.values.numbers import parse_number

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

ITEM_LIMIT: Final = 1_000_000


def _kind(compilation: Compilation, name: str) -> list[Value] | None:
    found = compilation.loader.kind(name) or compilation.loader.definition(name)
    if isinstance(found, Schema):
        return ["builtin", found.name, sorted(found.attributes or ()), list(found.key_attributes)]
    return [found.keyword, found.name, sorted(found.attributes), found.module_name] if found else None


def _definition(compilation: Compilation, keyword: str, name: str, detail: str) -> Value:
    found = compilation.node_scope.frame.definition if keyword == "node" else compilation.loader.definition(name)
    if found is None:
        return None
    if detail == "parameters":
        declared = found.signature.checks(compilation.top).types
        return {each: declared.get(each) for each in found.signature.names}
    if detail == "parent":
        return getattr(found, "parent", None)
    return compilation.inputs.real_path(found.place.source.path) if detail == "file" else found.place.line


def _node_parameters(compilation: Compilation) -> dict[str, Value]:
    return {
        **compilation.inputs.fact(()),
        **compilation.node.parameters,
        "environment": compilation.settings.environment,
    }


def _log(compilation: Compilation, level: str, text: str, once: str | None) -> None:
    compilation.log(level, text, None if once is None else ("ruby", once))


def _setting(compilation: Compilation, name: str) -> Value:
    value = compilation.setting(name)
    return None if value is MISSING else value


def _type_attribute(compilation: Compilation, ptype: types.PType, name: str) -> list[Value]:
    from muster_language.ruby.type_attributes import type_attribute

    return type_attribute(ptype, name)


def _merge(compilation: Compilation, merge: Value, high: Value, low: Value) -> Value:
    from muster_language.hiera.merge import strategy_for

    return strategy_for(merge).search([high, low], lambda value: value)


def _is_version_range(compilation: Compilation, text: str) -> bool:
    from muster_language.values.semver import SemVerRange

    try:
        SemVerRange.parse(text)
    except PuppetError:
        return False
    return True


def _query(compilation: Compilation, query: Value) -> Value:
    from muster_language.functions.resources import puppetdb_query

    return puppetdb_query(compilation.top, query)


def _to_data(compilation: Compilation, value: Value) -> Value:
    from muster_language.types.rich_data import to_rich_data

    return to_rich_data(value)


def _from_data(compilation: Compilation, data: Value) -> Value:
    from muster_language.types.rich_data import from_rich_data

    return from_rich_data(data, compilation.parse_type)


def _iterate(compilation: Compilation, value: Value) -> list[Value]:
    from muster_language.types.iteration import iterate

    items = list(islice(iterate(value), ITEM_LIMIT))
    if len(items) == ITEM_LIMIT:
        raise PuppetError(f"Ruby can be given fewer than {ITEM_LIMIT:,} items to iterate over")
    return items


ANSWERS: Final[dict[str, Callable[..., Value]]] = {
    "log": _log,
    "uncacheable": lambda compilation, reason: compilation.inputs.uncacheable(reason),
    "setting": _setting,
    "node": lambda compilation, detail: getattr(compilation.node, detail),
    "is_setting": lambda compilation, name: compilation.setting(name) is not MISSING,
    "node_parameters": _node_parameters,
    "manifest": lambda compilation: compilation.inputs.real_path(compilation.layout.manifest()),
    "modules": lambda compilation: compilation.layout.module_names(),
    "find": lambda compilation, kind, name: (
        (path := compilation.layout.find(kind, name)) and compilation.inputs.real_path(path)
    ),
    "function_exists": lambda compilation, name: compilation.function(name) is not None,
    "definition": _definition,
    "kind": _kind,
    "classes": lambda compilation: compilation.catalog.classes,
    "add_class": lambda compilation, name: compilation.catalog.add_class(name),
    "tag_catalog": lambda compilation, tags: add_tags(compilation.catalog.tags, tags),
    "tags": lambda compilation: list(compilation.catalog.tags),
    "parse_type": lambda compilation, text: compilation.parse_type(text),
    "type_named": lambda compilation, name: compilation.types.find(name),
    "type_of": lambda compilation, value, detail: types.type_of(value, detail),
    "instance": lambda compilation, wanted, value: wanted.matches(value),
    "assignable": lambda compilation, wanted, other: wanted.accepts(other),
    "mismatch": lambda compilation, wanted, value: (
        None if wanted.matches(value) else types.describe_mismatch(wanted, value)
    ),
    "type_attribute": _type_attribute,
    "generalize": lambda compilation, ptype: ptype.generalize(),
    "is_iterable": lambda compilation, ptype: is_iterable(ptype),
    "is_version_range": _is_version_range,
    "arithmetic": lambda compilation, operator, left, right: arithmetic(operator, left, right),
    "number": lambda compilation, text: parse_number(text),
    "merge": _merge,
    "query": _query,
    "text": lambda compilation, value: to_text(value),
    "iterate": _iterate,
    "to_data": _to_data,
    "from_data": _from_data,
    "includes": lambda compilation, versions, version: versions.includes(version),
    "order": lambda compilation, first, second: (first > second) - (first < second),
}
