"""How PuppetDB compares values, which is how PostgreSQL does.

A test gives None where SQL would give null: the row then matches neither the test nor its negation. `MISSING` is what a
row has for a field that it lacks, and None is JSON's null.
"""

import json
import operator
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, Final

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.paths import MISSING
from muster_model.puppetdb.patterns import searcher

Test = Callable[[Any], bool | None]
ORDERINGS: Final = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PATTERN_PARTS: Final = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\$", re.DOTALL)
_RESPELT: Final = {r"\y": r"\b", r"\Y": r"\B", "$": r"\Z"}


class Kind(Enum):
    """What a field holds, which decides the operators that it takes."""

    TEXT = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    TIME = auto()
    WORDS = auto()
    """An array of text, which passes a test when one of its entries does."""
    TAGS = auto()
    """The same, in lower case."""
    PATH = auto()
    VALUE = auto()
    """A fact's value, of any type. It is ordered only against a value of its own type."""
    JSON = auto()
    """What a dotted field names."""
    DOCUMENT = auto()
    """It can be extracted, and not tested."""


_LITERALS: Final[dict[Kind, tuple[str, tuple[type, ...]]]] = {
    Kind.TEXT: ("a string", (str,)),
    Kind.WORDS: ("a string", (str,)),
    Kind.TAGS: ("a string", (str,)),
    Kind.NUMBER: ("a number", (int, float)),
    Kind.BOOLEAN: ("true or false", (bool,)),
    Kind.PATH: ("an array", (list,)),
}


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def time_text(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def moment_of(text: Any) -> datetime:
    """A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise Refused(f"{str(text)[:100]!r} is not a time such as 2026-01-31T12:00:00Z") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _key_order(key: str) -> tuple[int, str]:
    return len(key.encode()), key


def rank(value: Any) -> tuple[Any, ...]:
    """Equal for equal values, and in the order of PostgreSQL's `jsonb`. What is missing comes last."""
    if isinstance(value, str):
        return 1, value
    if isinstance(value, bool):
        return 3, value
    if isinstance(value, int | float):
        return 2, value
    if isinstance(value, list):
        return 4, len(value), *map(rank, value)
    if isinstance(value, dict):
        return 5, len(value), *((key, rank(value[key])) for key in sorted(value, key=_key_order))
    return (0,) if value is None else (6,)


def _as_text(value: Any) -> str:
    """What a regular expression is tried on."""
    return value if isinstance(value, str) else json.dumps(_in_key_order(value), ensure_ascii=False)


def _in_key_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_key_order(value[key]) for key in sorted(value, key=_key_order)}
    return list(map(_in_key_order, value)) if isinstance(value, list) else value


def pattern_test(pattern: str) -> Callable[[str], bool]:
    """In PostgreSQL, a dot matches a line break and `$` only the very end."""
    return searcher(pattern, respell=_respelt)


def _respelt(pattern: str) -> str:
    return "(?s)" + _PATTERN_PARTS.sub(lambda part: _RESPELT.get(part[0], part[0]), pattern)


def check_literal(name: str, kind: Kind, wanted: Any) -> None:
    if kind is Kind.DOCUMENT:
        raise Refused(f"{name} can be extracted, but not tested")
    if kind is Kind.TIME:
        moment_of(wanted)
    elif kind in _LITERALS and type(wanted) not in _LITERALS[kind][1]:
        raise Refused(f"{name} must be compared with {_LITERALS[kind][0]}, and not with {str(wanted)[:100]!r}")


def _known(passes: Callable[[Any], bool | None]) -> Test:
    return lambda value: None if value is MISSING else passes(value)


def _of_entries(kind: Kind, passes: Callable[[Any], bool | None]) -> Test:
    if kind in (Kind.WORDS, Kind.TAGS):
        return _known(lambda entries: any(map(passes, entries)))
    return _known(passes)


def among_test(kind: Kind, choices: Iterable[Any]) -> Test:
    if kind is Kind.TIME:
        moments = set(map(moment_of, choices))
        return _known(lambda text: moment_of(text) in moments)
    ranks = {rank(each.lower() if kind is Kind.TAGS and isinstance(each, str) else each) for each in choices}
    return _of_entries(kind, lambda value: rank(value) in ranks)


def null_test(kind: Kind, wanted: bool) -> Test:
    """A dotted field is null only where it holds a null. Where it is missing, it is not even that."""
    if kind in (Kind.JSON, Kind.VALUE):
        return _known(lambda value: (value is None) == wanted)
    return lambda value: (value is MISSING) == wanted


def _contains(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return isinstance(value, list) and all(any(_contains(entry, part) for entry in value) for part in wanted)
    return rank(value) == rank(wanted)


def _step_test(pattern: str | int) -> Callable[[str | int], bool]:
    """A number stands for that index of an array, and a string of digits only for keys."""
    if isinstance(pattern, int):
        return lambda step: step == pattern
    search, takes_index = pattern_test(pattern), not pattern.isdigit()
    return lambda step: (takes_index or isinstance(step, str)) and search(str(step))


def _path_test(patterns: list[Any]) -> Test:
    tests = list(map(_step_test, patterns))

    def matches(path: list[str | int]) -> bool:
        return len(path) == len(tests) and all(test(step) for test, step in zip(tests, path, strict=True))

    return _known(matches)


def comparison_test(name: str, kind: Kind, sign: str, wanted: Any) -> Test:
    if sign == "~" and isinstance(wanted, str) and kind not in (Kind.DOCUMENT, Kind.PATH):
        search = pattern_test(wanted.lower() if kind is Kind.TAGS else wanted)
        found = _of_entries(kind, lambda value: None if value is None else search(_as_text(value)))
        return found if kind in (Kind.JSON, Kind.VALUE) else lambda value: bool(found(value))
    check_literal(name, kind, wanted)
    if sign == "=":
        return (lambda value: _contains(value, wanted)) if kind is Kind.JSON else among_test(kind, [wanted])
    if sign == "~>" and kind is Kind.PATH and all(type(each) in (str, int) for each in wanted):
        return _path_test(wanted)
    if sign not in ORDERINGS:
        raise unsupported([sign, name, wanted])
    compare = ORDERINGS[sign]
    if kind is Kind.TIME:
        moment = moment_of(wanted)
        return _known(lambda text: compare(moment_of(text), moment))
    if kind is Kind.JSON:
        return _known(lambda value: compare(rank(value), rank(wanted)))
    if kind in (Kind.NUMBER, Kind.VALUE) and is_number(wanted):
        return _known(lambda value: is_number(value) and compare(value, wanted))
    raise Refused(f"{sign} takes numbers and times, so it can't compare {name} with {str(wanted)[:100]!r}")
