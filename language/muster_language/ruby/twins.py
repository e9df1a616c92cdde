"""Native twins of the stdlib functions that catalogs call most.

A twin stands in only for the very file that it was compared with, and only for plain data and calls that succeed. For
anything else it gives MISSING, and the module's own Ruby runs.
"""

from collections.abc import Callable
from typing import Final

import orjson

from muster_language.code.inputs import FactView, unviewed
from muster_language.evaluator.scope import Function, Scope
from muster_language.functions.digests import seeded_number
from muster_language.values import MISSING, Block, Hash, Value

Twin = Callable[[Scope, list[Value]], Value]

_TEXT: Final = frozenset({str})
_SCALARS: Final = frozenset({str, int, bool})
_DATA: Final = _SCALARS | {float, list, dict, type(None)}
_STRICTLY: Final = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS


def _copy(value: Value) -> Value:
    """As Ruby would hand it back, or MISSING if it is more than JSON."""
    try:
        return orjson.loads(orjson.dumps(value, option=_STRICTLY))
    except TypeError:
        return MISSING


def _hashes(arguments: list[Value]) -> list[Hash] | None:
    """Copies of the hashes, if every other argument is undef or empty text."""
    given = [each for each in arguments if each is not None and not (type(each) is str and not each)]
    copies = _copy(given) if all(type(each) is dict for each in given) else MISSING
    return None if copies is MISSING else copies


def _pick(scope: Scope, arguments: list[Value]) -> Value:
    if _DATA.issuperset(map(type, arguments)):
        for value in arguments:
            if value is not None and value != "":
                return value if type(value) in _SCALARS else _copy(value)
    return MISSING


def _has_key(scope: Scope, arguments: list[Value]) -> Value:
    if len(arguments) != 2:
        return MISSING
    table, key = arguments
    if type(table) is FactView and type(key) is str and key.isidentifier():
        return table.entry(key) is not MISSING
    return key in table if type(table) is dict and type(key) is str and _TEXT.issuperset(map(type, table)) else MISSING


def _merge(scope: Scope, arguments: list[Value]) -> Value:
    tables = _hashes(arguments)
    return MISSING if tables is None else {key: value for table in tables for key, value in table.items()}


def _deep_merge(scope: Scope, arguments: list[Value]) -> Value:
    tables = _hashes(arguments)
    if tables is None or len(arguments) < 2:
        return MISSING
    result: Hash = {}
    for table in tables:
        _overlay(result, table)
    return result


def _overlay(under: Hash, over: Hash) -> None:
    for key, value in over.items():
        if type(value) is dict and type(under.get(key)) is dict:
            _overlay(under[key], value)
        else:
            under[key] = value


def _fqdn_rotate(scope: Scope, arguments: list[Value]) -> Value:
    if not arguments or type(arguments[0]) is not list or len(arguments[0]) < 2:
        return MISSING
    copies = _copy([scope.peek("::fqdn"), *arguments])
    if copies is MISSING:
        return MISSING
    fqdn, items, *seeds = copies
    if not _TEXT.issuperset(map(type, [fqdn, *seeds])):
        return MISSING
    turns = seeded_number(f"{fqdn}:{':'.join(seeds)}", len(items))
    return items[turns:] + items[:turns]


TWINS: Final[dict[tuple[str, str | None], Twin]] = {
    # puppetlabs-stdlib 8.5.0
    ("deep_merge", "baa7ae748835937691b611acf0d1a1c33aa64a394243d8e53bef4c9a49c39d52"): _deep_merge,
    ("fqdn_rotate", "2a4d394def0c911d2451795188a652d72039f8d9bc8bf2b69fec56e9d4ec8e5d"): _fqdn_rotate,
    ("has_key", "10b2801f244aa0458524dcb71fc92d3ed49bfde0dc6d19731455d6bece592355"): _has_key,
    ("merge", "491140c5e8751dfcaf0fb49cbf18093ec4e8157add7a74b176af6018aab0bc77"): _merge,
    ("pick", "83c7237de31c90d76bfd2ac620641edc4f30cfd69867de4948479f331168b345"): _pick,
}
"""By a function's name and the SHA-256 of its file."""
_TAKING_VIEWS: Final = frozenset({_has_key})
"""These read only a part of a hash of facts."""


def with_twin(twin: Twin, in_ruby: Function) -> Function:
    takes_views = twin in _TAKING_VIEWS

    def function(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        value = twin(scope, arguments) if block is None else MISSING
        if value is not MISSING:
            return value
        return in_ruby(scope, list(map(unviewed, arguments)) if takes_views else arguments, block)

    vars(function).update(vars(in_ruby))
    if takes_views:
        vars(function).update(takes_views=True)
    return function
