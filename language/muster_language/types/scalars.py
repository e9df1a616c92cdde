"""Scalar and its kinds: numbers and booleans."""

from collections.abc import Hashable
from typing import Any, Final, Self

from muster_language.errors import PuppetError
from muster_language.types.base import Assumed, PType, is_bound
from muster_language.values import DEFAULT, Default, Value
from muster_language.values.numbers import INFINITY
from muster_language.values.regexp import Regexp
from muster_language.values.semver import SemVer, SemVerRange
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp


class ScalarType(PType):
    """`Scalar`: strings, numbers, booleans, regular expressions, versions and times."""

    __slots__ = ()
    name = "Scalar"
    classes = frozenset({str, int, float, bool, Regexp, SemVer, SemVerRange, Timespan, Timestamp})

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, type(self))


class ScalarDataType(ScalarType):
    """`ScalarData`: the scalars that JSON can hold."""

    __slots__ = ()
    name = "ScalarData"
    classes = frozenset({str, int, float, bool})


class NumericType(ScalarDataType):
    """Numbers from `low` to `high`, which are infinite where there is no bound."""

    __slots__ = ("classes", "high", "low")
    name = "Numeric"
    kinds: frozenset[type] = frozenset({int, float})

    def __init__(self, low: Any = -INFINITY, high: Any = INFINITY) -> None:
        self.low = -INFINITY if low is DEFAULT else low
        self.high = INFINITY if high is DEFAULT else high
        if self.low > self.high:
            raise PuppetError(f"The range {low} to {high} is empty: its minimum is above its maximum")
        self.classes = self.kinds if self.low == -INFINITY and self.high == INFINITY else PType.classes

    def matches(self, value: Value) -> bool:
        return type(value) in self.kinds and bool(self.low <= value <= self.high)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, type(self)) and self.spans(other)

    def spans(self, other: "NumericType") -> bool:
        return bool(self.low <= other.low and other.high <= self.high)

    def hull(self, other: Self) -> Self:
        return type(self)(min(self.low, other.low), max(self.high, other.high))

    def key(self) -> Hashable:
        return self.low, self.high

    def parameters(self) -> list[Value]:
        low = DEFAULT if self.low == -INFINITY else self.low
        if self.high != INFINITY:
            return [low, self.high]
        return [] if low is DEFAULT else [low]

    def generalize(self) -> PType:
        return type(self)()


class IntegerType(NumericType):
    """`Integer`: whole numbers within a range."""

    __slots__ = ()
    name = "Integer"
    kinds = frozenset({int})
    iterable = True

    def parameterize(self, arguments: list[Value]) -> PType:
        return IntegerType(*self.expect(arguments, 1, 2, "a minimum and a maximum, as integers", int, Default))

    def element(self) -> PType:
        return INTEGER

    @property
    def finite(self) -> bool:
        return bool(self.low != -INFINITY and self.high != INFINITY)


class FloatType(NumericType):
    """`Float`: floating-point numbers within a range."""

    __slots__ = ()
    name = "Float"
    kinds = frozenset({float})

    def parameterize(self, arguments: list[Value]) -> PType:
        bounds = self.expect(arguments, 1, 2, "a minimum and a maximum, as numbers", int, float, Default)
        return FloatType(*[bound if bound is DEFAULT else float(bound) for bound in bounds])


class BooleanType(ScalarDataType):
    """`Boolean`: true and false, or just one of them."""

    __slots__ = ("classes", "value")
    name = "Boolean"

    def __init__(self, value: bool | None = None) -> None:
        self.value = value
        self.classes = frozenset({bool} if value is None else ())

    def matches(self, value: Value) -> bool:
        return type(value) is bool and (self.value is None or self.value is value)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, BooleanType) and self.value in (None, other.value)

    def parameterize(self, arguments: list[Value]) -> PType:
        return BooleanType(*self.expect(arguments, 1, 1, "true or false", bool))

    def key(self) -> Hashable:
        return self.value

    def parameters(self) -> list[Value]:
        return [] if self.value is None else [self.value]

    def generalize(self) -> PType:
        return BOOLEAN


SCALAR: Final = ScalarType()
SCALAR_DATA: Final = ScalarDataType()
NUMERIC: Final = NumericType()
INTEGER: Final = IntegerType()
BOOLEAN: Final = BooleanType()
ANY_SIZE: Final = IntegerType(0)
NO_SIZE: Final = IntegerType(0, 0)


def size_range(owner: PType, bounds: list[Value]) -> IntegerType:
    """The sizes that the last parameters of a type allow: a minimum and maybe a maximum, or an Integer type."""
    if len(bounds) == 1 and isinstance(bounds[0], IntegerType):
        size = bounds[0]
    elif 1 <= len(bounds) <= 2 and all(map(is_bound, bounds)):
        size = IntegerType(*bounds)
    else:
        raise owner.refusal(bounds, "integers for its least and greatest size")
    return size if size.low >= 0 else IntegerType(0, max(0, size.high))
