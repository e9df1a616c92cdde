"""Compiles the conditions of an AST query to functions of a row. What it does not know, it refuses."""

import operator
from collections.abc import Callable
from datetime import datetime
from typing import Any, Final

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.fields import comparable, getter
from muster_model.puppetdb.patterns import searcher
from muster_model.puppetdb.source import Row, moment_of

Test = Callable[[Row], bool]
Answer = Callable[[list[Any]], list[Row]]
_ORDERINGS: Final = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_JOINS: Final = {
    ("facts", "fact_contents"): (["certname", "name"], ["certname", "name"]),
    ("fact_contents", "facts"): (["certname", "name"], ["certname", "name"]),
    ("reports", "events"): (["hash"], ["report"]),
    ("events", "reports"): (["report"], ["hash"]),
}


def compile_condition(entity: str, condition: Any, answer: Answer) -> Test:
    """`answer` runs a subquery."""
    match condition:
        case ["and" | "or" as joint, *parts] if parts:
            tests = [compile_condition(entity, part, answer) for part in parts]
            joined = all if joint == "and" else any
            return lambda row: joined(test(row) for test in tests)
        case ["not", part]:
            inner = compile_condition(entity, part, answer)
            return lambda row: not inner(row)
        case ["=", ["node", "active"], True] | ["=", "node_state", "active"]:
            return lambda _: True
        case [str(sign), ["fact", str(name)], value] if entity == "nodes":
            of_fact = ["and", ["=", "name", name], [sign, "value", value]]
            return compile_condition(entity, ["subquery", "facts", of_fact], answer)
        case ["subquery", str(other), *inside]:
            ours, theirs = _join_fields(entity, other)
            return compile_condition(entity, ["in", ours, ["from", other, ["extract", theirs, *inside]]], answer)
        case ["null?", field, bool(wanted)]:
            get = getter(entity, field)
            return lambda row: (get(row) is None) == wanted
        case ["in", str(field), choices] | ["in", [str(field)], choices]:
            among = {comparable(_folded(field, value)) for (value,) in _choices(choices, 1, answer)}
            return _of_field(field, getter(entity, field), lambda value: comparable(value) in among)
        case ["in", [_, *_] as fields, choices]:
            getters = [getter(entity, field) for field in fields]
            among = set(map(comparable, _choices(choices, len(fields), answer)))
            return lambda row: comparable([get(row) for get in getters]) in among
        case ["~>", "path", [_, *_] as patterns] if all(isinstance(each, str) for each in patterns):
            return _of_field("path", getter(entity, "path"), _path_match(patterns))
        case ["=" | "~" | "<" | "<=" | ">" | ">=" as sign, field, wanted]:
            return _of_field(field, getter(entity, field), _comparison(sign, field, wanted))
    raise unsupported(condition)


def _join_fields(entity: str, other: str) -> tuple[list[str], list[str]]:
    """The fields of each side on which an implicit subquery joins two entities."""
    if other == "environments":
        return ["environment"], ["name"]
    if entity == "environments":
        return ["name"], ["environment"]
    return _JOINS.get((entity, other), (["certname"], ["certname"]))


def _of_field(field: Any, get: Callable[[Row], Any], passes: Callable[[Any], bool]) -> Test:
    if field in ("tag", "tags"):
        return lambda row: any(map(passes, get(row) or ()))
    return lambda row: passes(get(row))


def _folded(field: Any, value: Any) -> Any:
    """Tags are kept in lower case, and found in any."""
    return value.lower() if field in ("tag", "tags") and isinstance(value, str) else value


def _choices(choices: Any, width: int, answer: Answer) -> list[list[Any]]:
    """The right side of an `in`, with `width` values to a row."""
    match choices:
        case ["array", list(values)] if width == 1:
            return [[value] for value in values]
        case ["extract", fields, [str(selector), *inside]] if selector.startswith("select_"):
            return _choices(["from", selector.removeprefix("select_"), ["extract", fields, *inside]], width, answer)
        case ["from", _, ["extract", str() | list(), *_], *_]:
            rows = [list(row.values()) for row in answer(choices)]
            fields = choices[2][1]
            if width != (1 if isinstance(fields, str) else len(fields)) or any(len(row) != width for row in rows):
                raise Refused("The query after `in` must give as many fields as stand before it")
            return rows
    raise unsupported(choices)


def _path_match(patterns: list[str]) -> Callable[[Any], bool]:
    searches = [searcher(rf"\A(?:{pattern})\Z") for pattern in patterns]

    def matches(path: list[str | int]) -> bool:
        return len(path) == len(searches) and all(
            search(str(step)) for search, step in zip(searches, path, strict=True)
        )

    return matches


def _comparison(sign: str, field: Any, wanted: Any) -> Callable[[Any], bool]:
    if sign != "~" and isinstance(field, str) and field.endswith(("timestamp", "_time")) and "." not in field:
        moment = moment_of(wanted)
        compare = _ORDERINGS.get(sign, operator.eq)
        if moment is None:
            raise Refused(f"{field} must be compared with a time such as 2026-01-31T12:00:00Z")
        return lambda value: value is not None and compare(datetime.fromisoformat(value), moment)
    if sign == "=":
        same = comparable(_folded(field, wanted))
        return lambda value: comparable(value) == same
    if sign == "~" and isinstance(wanted, str):
        search = searcher(wanted)
        return lambda value: isinstance(value, str) and search(value)
    if sign != "~" and type(wanted) in (int, float):
        return lambda value: type(value) in (int, float) and _ORDERINGS[sign](value, wanted)
    raise unsupported([sign, field, wanted])
