"""Whether any code could tell two values apart."""

from collections.abc import Collection
from operator import is_
from types import MethodType
from typing import Any, Final

from muster_language.catalog.schema import Schema
from muster_language.code.inputs import FactView
from muster_language.types import PType
from muster_language.values import Deferred, Key, Sensitive
from muster_language.values.binary import Binary
from muster_language.values.foreign import Symbol
from muster_language.values.regexp import Regexp

_BY_EQUALITY: Final = frozenset({str, int, bool, Binary, Symbol, MethodType})


def same(old: Any, new: Any) -> bool:
    """Stricter than `==`, as the order of keys and the classes of numbers count. When in doubt, it says no."""
    if old is new:
        return True
    kind = type(old)
    if kind is not type(new):
        return False
    if kind in _BY_EQUALITY:
        return bool(old == new)
    if kind is dict:
        return _same_items(old, new) and _same_items(old.values(), new.values())
    if kind is list or isinstance(old, tuple):
        return _same_items(old, new)
    if isinstance(old, PType):
        return bool(old == new) and str(old) == str(new)
    match old:
        case float():
            return repr(old) == repr(new)
        case Sensitive() | Key():
            return same(old.value, new.value)
        case Deferred():
            return old.name == new.name and same(old.arguments, new.arguments)
        case Regexp():
            return (old.source, old.flags) == (new.source, new.flags)
        case FactView():
            return bool(old.path == new.path)
        case Schema():
            # Each version of the code has its own, and a replay checks the files that they were made from.
            return bool(old.name == new.name)
    return False


def _same_items(old: Collection[Any], new: Collection[Any]) -> bool:
    return len(old) == len(new) and (all(map(is_, old, new)) or all(map(same, old, new)))
