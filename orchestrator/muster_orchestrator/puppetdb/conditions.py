"""Compiles the conditions of an AST query to functions of a row. What it does not know, it refuses."""

import operator
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, Final

import orjson

from muster_orchestrator.inventory.facts import dig
from muster_orchestrator.puppetdb.entities import ENTITIES
from muster_orchestrator.puppetdb.source import moment_of
from muster_orchestrator.query.matching import searcher
from muster_orchestrator.query.parser import check_pattern
from muster_orchestrator.store.database import Record
from muster_proto.errors import Refused

Test = Callable[[Record], bool]
Answer = Callable[[list[Any]], list[Record]]
_ORDERINGS: Final = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def unsupported(part: Any) -> Refused:
    return Refused(f"muster cannot answer this part of a PuppetDB query: {str(part)[:200]}")


def comparable(value: Any) -> bytes:
    """Equal for equal JSON values: true is not 1, but 1.0 is."""
    plain = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    return orjson.dumps(plain, option=orjson.OPT_SORT_KEYS)


def getter(entity: str, field: Any) -> Callable[[Record], Any]:
    match field:
        case ["parameter", str(name)] if entity == "resources":
            steps = ["parameters", name]
        case str() if not re.search(r"[\[(]", re.sub(r'"[^"]*"', "", field)):
            steps = [step.strip('"') for step in re.findall(r'"[^"]*"|[^.]+', field)]
        case _:
            raise unsupported(field)
    if not steps or steps[0] not in ENTITIES[entity].fields.split():
        raise Refused(f"{entity} has no field {str(field)[:100]!r} in muster. It has: {ENTITIES[entity].fields}")
    return lambda row: dig(row, ["tags"] if steps == ["tag"] else steps)


def compile_condition(entity: str, condition: Any, answer: Answer) -> Test:
    """`answer` runs a subquery."""
    match condition:
        case ["and" | "or" as joint, *parts] if parts:
            tests, joined = [compile_condition(entity, part, answer) for part in parts], all if joint == "and" else any
            return lambda row: joined(test(row) for test in tests)
        case ["not", part]:
            inner = compile_condition(entity, part, answer)
            return lambda row: not inner(row)
        case ["=", ["node", "active"], True] | ["=", "node_state", "active"]:
            return lambda _: True
        case [str(sign), ["fact", str(name)], value] if entity == "nodes":
            return compile_condition(
                entity, ["subquery", "facts", ["and", ["=", "name", name], [sign, "value", value]]], answer
            )
        case ["subquery", str(other), *inside]:
            return compile_condition(
                entity, ["in", "certname", ["from", other, ["extract", "certname", *inside]]], answer
            )
        case ["null?", field, bool(wanted)]:
            get = getter(entity, field)
            return lambda row: (get(row) is None) == wanted
        case ["in", str(field), choices] | ["in", [str(field)], choices]:
            get, among = getter(entity, field), set(map(comparable, _choices(choices, answer)))
            return _of_field(field, get, lambda value: comparable(value) in among)
        case ["=" | "~" | "<" | "<=" | ">" | ">=" as sign, field, wanted]:
            return _of_field(field, getter(entity, field), _comparison(sign, field, wanted))
    raise unsupported(condition)


def _of_field(field: Any, get: Callable[[Record], Any], passes: Callable[[Any], bool]) -> Test:
    if field in ("tag", "tags"):
        return lambda row: any(map(passes, get(row) or ()))
    return lambda row: passes(get(row))


def _choices(choices: Any, answer: Answer) -> list[Any]:
    match choices:
        case ["array", list(values)]:
            return values
        case ["extract", field, [str(selector), *inside]] if selector.startswith("select_"):
            return _choices(["from", selector.removeprefix("select_"), ["extract", field, *inside]], answer)
        case ["from", _, ["extract", str(field) | [str(field)], *_], *_]:
            return [row[field] for row in answer(choices)]
    raise unsupported(choices)


def _comparison(sign: str, field: Any, wanted: Any) -> Callable[[Any], bool]:
    if sign != "~" and isinstance(field, str) and field.endswith(("timestamp", "_time")) and "." not in field:
        moment, compare = moment_of(wanted), _ORDERINGS.get(sign, operator.eq)
        if moment is None:
            raise Refused(f"{field} must be compared with a time such as 2026-01-31T12:00:00Z")
        return lambda value: value is not None and compare(datetime.fromisoformat(value), moment)
    if sign == "=":
        same = comparable(wanted.lower() if field in ("tag", "tags") and isinstance(wanted, str) else wanted)
        return lambda value: comparable(value) == same
    if sign == "~" and isinstance(wanted, str):
        check_pattern(wanted, 1)
        search = searcher(wanted, 1)
        return lambda value: isinstance(value, str) and search(value)
    if sign != "~" and type(wanted) in (int, float):
        return lambda value: type(value) in (int, float) and _ORDERINGS[sign](value, wanted)
    raise unsupported([sign, field, wanted])
