"""The types of times, versions, binaries and URIs, and of what only Ruby has."""

from collections.abc import Hashable, Iterable
from typing import Any

from muster_language.errors import PuppetError
from muster_language.types.base import Assumed, PType
from muster_language.types.literal import Word
from muster_language.types.scalars import ScalarType
from muster_language.values import DEFAULT, Default, Hash, Value, identity
from muster_language.values.binary import Binary
from muster_language.values.regexp import Regexp
from muster_language.values.semver import SemVer, SemVerRange, merged
from muster_language.values.timespan import Timespan, TimeValue
from muster_language.values.timestamp import Timestamp
from muster_language.values.uri import PARTS, URI


class TimeType(ScalarType):
    """What `Timespan` and `Timestamp` share: a range from `low` to `high`."""

    __slots__ = ("high", "low")
    classes = frozenset()
    kind: type[TimeValue]

    def __init__(self, low: TimeValue | None = None, high: TimeValue | None = None) -> None:
        if low and high and low > high:
            raise PuppetError(f"The range {low} to {high} is empty: its minimum is above its maximum")
        self.low = low
        self.high = high

    def matches(self, value: Value) -> bool:
        return (
            type(value) is self.kind and not (self.low and value < self.low) and not (self.high and value > self.high)
        )

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, type(self)):
            return False
        return (not self.low or self.matches(other.low)) and (not self.high or self.matches(other.high))

    def parameterize(self, arguments: list[Value]) -> PType:
        from muster_language.types.conversions import create

        kinds = (self.kind, str, int, float, dict, Default, type(None))
        bounds = self.expect(arguments, 1, 2, "a minimum and a maximum", *kinds)
        return type(self)(*[None if bound in (None, DEFAULT) else create(type(self)(), [bound]) for bound in bounds])

    def key(self) -> Hashable:
        return self.low, self.high

    def parameters(self) -> list[Value]:
        if self.high is None or self.high == self.low:
            return [self.low] if self.low else []
        return [self.low or DEFAULT, self.high]

    def generalize(self) -> PType:
        return type(self)()


class TimespanType(TimeType):
    """`Timespan`: durations within a range."""

    __slots__ = ()
    name = "Timespan"
    kind = Timespan


class TimestampType(TimeType):
    """`Timestamp`: moments within a range."""

    __slots__ = ()
    name = "Timestamp"
    kind = Timestamp


class SemVerType(ScalarType):
    """`SemVer`: versions within any of some ranges."""

    __slots__ = ("ranges",)
    name = "SemVer"
    classes = frozenset()

    def __init__(self, ranges: Iterable[SemVerRange] = ()) -> None:
        self.ranges = tuple(ranges)

    def matches(self, value: Value) -> bool:
        return type(value) is SemVer and (not self.ranges or any(each.includes(value) for each in self.ranges))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, SemVerType) or not self.ranges:
            return isinstance(other, SemVerType)
        return bool(other.ranges) and all(any(own.covers(each) for own in self.key()) for each in other.key())

    def parameterize(self, arguments: list[Value]) -> PType:
        ranges = self.expect(arguments, 1, None, "ranges of versions", str, SemVerRange)
        return SemVerType(SemVerRange.parse(each) if type(each) is str else each for each in ranges)

    def key(self) -> tuple[Any, ...]:
        return merged([interval for each in self.ranges for interval in each.intervals])

    def parameters(self) -> list[Value]:
        return list(self.ranges)


class SemVerRangeType(ScalarType):
    """`SemVerRange`: all ranges of versions."""

    __slots__ = ()
    name = "SemVerRange"
    classes = frozenset({SemVerRange})


class BinaryType(PType):
    """`Binary`: all sequences of bytes."""

    __slots__ = ()
    name = "Binary"
    classes = frozenset({Binary})


def meets(value: Value, condition: Value) -> bool:
    """Whether an attribute of a URI or an object is what a type's parameter asks for, by the rules of `case`."""
    from muster_language.types.comparison import case_matches

    return bool(case_matches(value, condition))


def narrows(conditions: Hash, wider: Hash) -> bool:
    """Whether all that meets `conditions` also meets `wider`."""

    def implies(condition: Value, other: Value) -> bool:
        both_types = isinstance(condition, PType) and isinstance(other, PType)
        return condition == other or meets(condition, other) or (both_types and other.accepts(condition))

    return all(name in conditions and implies(conditions[name], other) for name, other in wider.items())


class URIType(PType):
    """`URI`: URIs whose parts meet some conditions."""

    __slots__ = ("conditions",)
    name = "URI"

    def __init__(self, conditions: Hash | None = None) -> None:
        self.conditions = conditions or {}

    @staticmethod
    def of(uri: URI) -> "URIType":
        parts = {name: part for name, part in uri.parts().items() if part not in (None, "")}
        if "host" in parts:
            parts["host"] = parts["host"].lower()
        if (uri.scheme, uri.port) in (("http", 80), ("https", 443)):
            del parts["port"]
        elif "port" in parts:
            parts["port"] = str(uri.port)
        return URIType(parts)

    def matches(self, value: Value) -> bool:
        return type(value) is URI and all(meets(getattr(value, name), each) for name, each in self.conditions.items())

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, URIType) and narrows(other.conditions, self.conditions)

    def parameterize(self, arguments: list[Value]) -> PType:
        wanted = f"a URI, or a hash of conditions on {', '.join(PARTS)}"
        (given,) = self.expect(arguments, 1, 1, wanted, str, dict)
        if type(given) is str:
            return URIType.of(URI.parse(given))
        for name, condition in given.items():
            kinds = (int,) if name == "port" else (str, Regexp)
            if name not in PARTS or not (condition is None or isinstance(condition, (PType, *kinds))):
                raise self.refusal([given], wanted)
        return URIType(given)

    def key(self) -> Hashable:
        return identity(self.conditions)

    def parameters(self) -> list[Value]:
        return [self.conditions] if self.conditions else []

    def generalize(self) -> PType:
        return URIType()


class RuntimeType(PType):
    """A class of Ruby's. No value in a manifest is an instance."""

    __slots__ = ("names",)
    name = "Runtime"

    def __init__(self, *names: str) -> None:
        self.names = names

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, RuntimeType) and other.names[: len(self.names)] == self.names

    def parameterize(self, arguments: list[Value]) -> PType:
        return RuntimeType(*self.expect(arguments, 2, 2, "the names of a runtime and of a class", str))

    def key(self) -> Hashable:
        return self.names

    def parameters(self) -> list[Value]:
        return [Word(self.names[0]), *self.names[1:]] if self.names else []


class TypeSetType(PType):
    """Known by name only, since RichData lists it."""

    __slots__ = ()
    name = "TypeSet"

    def parameterize(self, arguments: list[Value]) -> PType:
        raise PuppetError("muster does not support TypeSet", hint="Define each of its types as an alias of its own.")
