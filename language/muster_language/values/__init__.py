"""How Puppet's values are held in Python.

undef is `None`. Booleans, integers, floats, strings, arrays and hashes are exactly `bool`, `int`, `float`, `str`,
`list` and `dict`, never subclasses, so `type(value) is list` is the test. Values are shared between compiles, so
nothing changes one in place, except through `Compilation.will_change`. Every other value is hashable, and equal only
to what Puppet takes for the same hash key.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Final, TypeAlias

Value: TypeAlias = Any
Hash: TypeAlias = dict[Any, Value]


class Default:
    """The value of the keyword `default`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "default"


DEFAULT: Final = Default()
MISSING: Final[Any] = object()
"""Stands for no value at all, where undef is a value."""


def identity(value: Value) -> Hashable:
    """A hashable that is equal for two values just when they are the same hash key."""
    kind = type(value)
    if kind is list:
        return (list, *map(identity, value))
    if kind is dict:
        return (dict, frozenset((key, identity(item)) for key, item in value.items()))
    if kind is bool or kind is float:
        return (kind.__name__, value)
    hashable: Hashable = value
    return hashable


class Key:
    """A hash key that a dict can't hold as it is: Python takes 1, 1.0 and true for one key, and refuses containers."""

    __slots__ = ("_identity", "value")

    def __init__(self, value: Value) -> None:
        self.value = value
        self._identity = identity(value)

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return type(other) is Key and self._identity == other._identity

    def __repr__(self) -> str:
        return f"Key({self.value!r})"


_BOXED: Final = frozenset({bool, float, list, dict})


def to_key(value: Value) -> Any:
    """What stands for `value` among the keys of a dict."""
    return Key(value) if type(value) in _BOXED else value


def from_key(key: Any) -> Value:
    return key.value if type(key) is Key else key


def pairs(table: Hash) -> list[tuple[Value, Value]]:
    """A hash's keys and values, as Puppet code sees them."""
    return [(key.value if type(key) is Key else key, item) for key, item in table.items()]


def make_hash(entries: Iterable[tuple[Value, Value]]) -> Hash:
    return {Key(key) if type(key) in _BOXED else key: item for key, item in entries}


def truthy(value: Value) -> bool:
    return value is not None and value is not False


def flatten(values: Iterable[Value]) -> list[Value]:
    flat: list[Value] = []
    for value in values:
        if type(value) is list:
            flat += flatten(value)
        else:
            flat.append(value)
    return flat


class Sensitive:
    """A value that must not be shown."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value

    def __hash__(self) -> int:
        return hash(identity(self.value))

    def __eq__(self, other: object) -> bool:
        return type(other) is Sensitive and identity(self.value) == identity(other.value)

    def __repr__(self) -> str:
        return "Sensitive [value redacted]"


class Deferred:
    """A call that the agent makes. A name that starts with `$` reads a variable there."""

    __slots__ = ("arguments", "name")

    def __init__(self, name: str, arguments: list[Value]) -> None:
        self.name = name
        self.arguments = arguments

    def __hash__(self) -> int:
        return hash((self.name, identity(self.arguments)))

    def __eq__(self, other: object) -> bool:
        if type(other) is not Deferred:
            return False
        return self.name == other.name and identity(self.arguments) == identity(other.arguments)

    def __repr__(self) -> str:
        return f"Deferred({self.name!r}, {self.arguments!r})"


class Block:
    """A lambda, closed over its scope. `call` takes a list of from `least` to `most` (None: any number of) values.

    `next()` ends the call with a value. `break()` raises `Break` through it, for the iterating function to catch.
    """

    __slots__ = ("call", "least", "most", "parameter_count", "source")

    def __init__(
        self, call: Callable[[list[Value]], Value], least: int, most: int | None, parameter_count: int, source: str = ""
    ) -> None:
        self.call = call
        self.least = least
        self.most = most
        self.parameter_count = parameter_count
        self.source = source

    def __call__(self, *arguments: Value) -> Value:
        return self.call(list(arguments))
