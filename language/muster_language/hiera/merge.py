"""The strategies that make one value from those found at several places in a hierarchy."""

from collections.abc import Callable, Sequence
from typing import Final, TypeVar

from muster_language.errors import PuppetError, did_you_mean
from muster_language.hiera.deep_merge import DeepMerge, unique
from muster_language.values import DEFAULT, MISSING, Hash, Value, flatten

T = TypeVar("T")
_PLAIN: Final = frozenset({str, int, float, bool, type(None)})


class Strategy:
    """A way to make one value of those that several places hold.

    This one takes the first; subclasses merge them all.
    """

    name = "first"

    def search(self, places: Sequence[T], find: Callable[[T], Value]) -> Value:
        """`find` gives the value at a place, or MISSING. Places come in falling order of priority."""
        for place in places:
            value = find(place)
            if value is not MISSING:
                return value
        return MISSING


class _Merging(Strategy):
    """A strategy that visits every place, and merges each value under those before it."""

    def search(self, places: Sequence[T], find: Callable[[T], Value]) -> Value:
        if len(places) == 1:
            return self.alone(find(places[0]))
        result = MISSING
        for place in places:
            value = find(place)
            if value is not MISSING:
                result = self.start(value) if result is MISSING else self.merge(result, value)
        return result

    def alone(self, value: Value) -> Value:
        return value

    def start(self, value: Value) -> Value:
        return value

    def merge(self, high: Value, low: Value) -> Value:
        raise NotImplementedError


class _Unique(_Merging):
    """The `unique` strategy, which gives one flat array without repeats."""

    name = "unique"

    def alone(self, value: Value) -> Value:
        return unique(value) if type(value) is list else value

    def start(self, value: Value) -> Value:
        return flatten([value])

    def merge(self, high: Value, low: Value) -> Value:
        for value in (high, low):
            if not (is_data(value) if type(value) is list else _is_scalar(value)):
                raise PuppetError(f"A unique merge takes scalars and arrays of plain data, but found {_kind(value)}")
        return unique(high + flatten([low]))


class _Hash(_Merging):
    """The `hash` strategy, which merges top-level keys only."""

    name = "hash"

    def merge(self, high: Value, low: Value) -> Value:
        for value in (high, low):
            if type(value) is not dict or not is_data(value):
                raise PuppetError(f"A hash merge takes hashes of plain data with text keys, but found {_kind(value)}")
        return low | high


class _Deep(_Merging):
    """The `deep` strategy, which merges at every depth."""

    name = "deep"

    def __init__(self, options: DeepMerge, reverse: bool = False) -> None:
        self._options = options
        self._reverse = reverse

    def merge(self, high: Value, low: Value) -> Value:
        return self._options.merge(low, high) if self._reverse else self._options.merge(high, low)


FIRST: Final = Strategy()
UNIQUE: Final = _Unique()
HASH: Final = _Hash()
_NAMED: Final = {"first": FIRST, "default": FIRST, "unique": UNIQUE, "hash": HASH, "deep": _Deep(DeepMerge())}
_DEEP_OPTIONS: Final = {
    "knockout_prefix": str,
    "merge_debug": bool,
    "merge_hash_arrays": bool,
    "sort_merged_arrays": bool,
}


def strategy_for(merge: Value) -> Strategy:
    """The strategy that a `merge` argument or option names."""
    if merge is None or merge is False or merge is DEFAULT:
        return FIRST
    options: Hash = dict(merge) if type(merge) is dict else {"strategy": merge}
    name = options.pop("strategy", None)
    if type(name) is not str:
        raise PuppetError("A merge is the name of a strategy, or a hash with that name under 'strategy'")
    if name in ("unconstrained_deep", "reverse_deep"):
        return _Deep(_deep_options(options), reverse=name == "reverse_deep")
    if name not in _NAMED:
        raise PuppetError(f"There is no merge strategy '{name}'", hint="Use first, unique, hash or deep.")
    for option, value in options.items():
        if name != "deep" or option not in _DEEP_OPTIONS:
            hint = did_you_mean(str(option), _DEEP_OPTIONS) if name == "deep" else None
            raise PuppetError(f"The {name} merge has no option '{option}'", hint=hint)
        if value is not None and type(value) is not _DEEP_OPTIONS[option]:
            wanted = "text" if option == "knockout_prefix" else "true or false"
            raise PuppetError(f"The merge option {option} must be {wanted}")
    return _Deep(_deep_options(options)) if options else _NAMED[name]


def _deep_options(options: Hash) -> DeepMerge:
    for option in ("unpack_arrays", "extend_existing_arrays"):
        if options.get(option):
            raise PuppetError(f"muster does not support the deep merge option {option}")
    prefix = options.get("knockout_prefix")
    return DeepMerge(
        knockout_prefix=prefix if type(prefix) is str else None,
        sort_merged_arrays=bool(options.get("sort_merged_arrays")),
        merge_hash_arrays=bool(options.get("merge_hash_arrays")),
        overwrite_arrays=bool(options.get("overwrite_arrays")),
        preserve_unmergeables=bool(options.get("preserve_unmergeables")),
    )


def is_data(value: Value) -> bool:
    kind = type(value)
    if kind is dict:
        return all(type(key) is str and is_data(item) for key, item in value.items())
    return all(map(is_data, value)) if kind is list else kind in _PLAIN


def _is_scalar(value: Value) -> bool:
    if type(value) in _PLAIN or type(value) is dict:
        return type(value) in _PLAIN and value is not None
    from muster_language.types import parse_core_type

    return parse_core_type("Scalar").matches(value)


def _kind(value: Value) -> str:
    if type(value) in (list, dict):
        return ("an array" if type(value) is list else "a hash") + (
            "" if is_data(value) else " that holds other things"
        )
    return {str: "text", bool: "a boolean", int: "a number", float: "a number", type(None): "null"}.get(
        type(value), f"a {type(value).__name__} value"
    )
