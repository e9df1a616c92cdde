"""Types made of other types' instances: Variant, Optional and NotUndef."""

from collections.abc import Hashable, Iterable
from typing import Final

from muster_language.types.base import ANY, UNDEF, Assumed, PType
from muster_language.types.scalars import FloatType, IntegerType, NumericType
from muster_language.types.strings import EnumType, PatternType, StringType
from muster_language.types.text import fold_case
from muster_language.values import Value


class WrapperType(PType):
    """A type with one other type for its parameter, or none."""

    __slots__ = ("inner",)

    def __init__(self, inner: PType | None = None) -> None:
        self.inner = inner

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, type(self)):
            return False
        return self.inner is None or (other.inner is not None and self.inner.accepts(other.inner, assumed))

    def parameterize(self, arguments: list[Value]) -> PType:
        return type(self)(*self.expect(arguments, 1, 1, "one type", PType))

    def key(self) -> Hashable:
        return self.inner

    def parameters(self) -> list[Value]:
        return [self.inner] if self.inner else []

    def generalize(self) -> PType:
        return type(self)(self.inner.generalize()) if self.inner else self

    def normalize(self) -> PType:
        return type(self)(self.inner.normalize()) if self.inner else self


class _UndefRule(WrapperType):
    """Optional and NotUndef, whose parameter may also be a string that stands for itself."""

    __slots__ = ("classes",)

    def parameterize(self, arguments: list[Value]) -> PType:
        (inner,) = self.expect(arguments, 1, 1, "one type or one string", PType, str)
        return type(self)(StringType(value=inner) if type(inner) is str else inner)

    def parameters(self) -> list[Value]:
        if isinstance(self.inner, StringType) and self.inner.value is not None:
            return [self.inner.value]
        return super().parameters()


class OptionalType(_UndefRule):
    """`Optional`: the inner type's values, and undef."""

    __slots__ = ()
    name = "Optional"

    def __init__(self, inner: PType | None = None) -> None:
        self.inner = inner
        self.classes = UNDEF.classes | inner.classes if inner else UNDEF.classes

    def matches(self, value: Value) -> bool:
        return type(value) in self.classes or (self.inner is not None and self.inner.matches(value))

    def fits(self, target: PType, assumed: Assumed) -> bool:
        return target.accepts(UNDEF, assumed) and (self.inner is None or target.accepts(self.inner, assumed))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return other == UNDEF or self.inner is None or self.inner.accepts(other, assumed)

    def normalize(self) -> PType:
        if self.inner is None:
            return self
        inner = self.inner.normalize()
        if isinstance(inner, NotUndefType):
            return OptionalType(inner.inner).normalize()
        return inner if inner.accepts(UNDEF) else OptionalType(inner)


class NotUndefType(_UndefRule):
    """`NotUndef`: the inner type's values, less undef."""

    __slots__ = ()
    name = "NotUndef"

    def __init__(self, inner: PType | None = None) -> None:
        self.inner = None if inner == ANY else inner
        self.classes = (inner or ANY).classes - UNDEF.classes

    def matches(self, value: Value) -> bool:
        return value is not None and (self.inner is None or self.inner.matches(value))

    def fits(self, target: PType, assumed: Assumed) -> bool:
        if self.inner is None or self.inner.accepts(UNDEF, assumed):
            return target.covers(self, assumed)
        return target.accepts(self.inner, assumed)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return not other.accepts(UNDEF, assumed) and (self.inner is None or self.inner.accepts(other, assumed))

    def normalize(self) -> PType:
        if self.inner is None:
            return self
        inner = self.inner.normalize()
        if isinstance(inner, OptionalType):
            return NotUndefType(inner.inner).normalize()
        return NotUndefType(inner) if inner.accepts(UNDEF) else inner


class VariantType(PType):
    """`Variant`: the values of any of its members."""

    __slots__ = ("classes", "members")
    name = "Variant"

    def __init__(self, members: Iterable[PType] = ()) -> None:
        self.members = tuple(members)
        self.classes = PType.classes.union(*[member.classes for member in self.members])

    def matches(self, value: Value) -> bool:
        if type(value) in self.classes:
            return True
        for member in self.members:  # noqa: SIM110 - a generator would double the cost of the commonest check
            if member.matches(value):
                return True
        return False

    def accepts(self, other: PType, assumed: Assumed = ()) -> bool:
        return (not self.members and isinstance(other, VariantType)) or other.fits(self, assumed)

    def fits(self, target: PType, assumed: Assumed) -> bool:
        if not self.members:
            return isinstance(target, NotUndefType) and target.covers(self, assumed)
        return all(target.accepts(member, assumed) for member in self.members)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return any(member.accepts(other, assumed) for member in self.members)

    def parameterize(self, arguments: list[Value]) -> PType:
        return variant(self.expect(arguments, 1, None, "types", PType))

    def key(self) -> Hashable:
        return frozenset(self.members)

    def parameters(self) -> list[Value]:
        return list(self.members)

    def generalize(self) -> PType:
        return variant(member.generalize() for member in self.members)

    def normalize(self) -> PType:
        members = [member.normalize() for member in self.members]
        if any(member == UNDEF or isinstance(member, OptionalType) for member in members):
            present = [member.inner if isinstance(member, OptionalType) else member for member in members]
            return OptionalType(variant(member for member in present if member and member != UNDEF)).normalize()
        return variant(_merged(_flattened(members)))


def _flattened(members: Iterable[PType]) -> list[PType]:
    return [each for member in members for each in (member.members if isinstance(member, VariantType) else [member])]


def variant(members: Iterable[PType]) -> PType:
    """The union of `members`, which is the member itself if there is only one."""
    distinct = list(dict.fromkeys(_flattened(members)))
    return distinct[0] if len(distinct) == 1 else VariantType(distinct)


def _merged(members: list[PType]) -> list[PType]:
    """Joins enums, patterns and ranges. The order of the result is Puppet's, since it shows in an alias's text."""

    def without(joined: Iterable[PType]) -> list[PType]:
        return [member for member in members if member not in set(joined)]

    required = [member for member in members if isinstance(member, NotUndefType)]
    if len(required) > 1:
        members = [*without(required), NotUndefType(variant(each.inner or ANY for each in required).normalize())]
    for ignores_case in (False, True):
        enums = [each for each in members if isinstance(each, EnumType) and each.values]
        enums = [each for each in enums if each.ignores_case == ignores_case]
        if len(enums) > 1:
            values = [fold_case(value) if ignores_case else value for each in enums for value in each.values]
            members = [*without(enums), EnumType(values, ignores_case)]
    patterns = [member for member in members if isinstance(member, PatternType)]
    if len(patterns) > 1:
        members = [*without(patterns), PatternType(regexp for each in patterns for regexp in each.regexps)]
    for kind in (IntegerType, FloatType):
        ranges: list[NumericType] = [member for member in members if isinstance(member, kind)]
        if len(ranges) > 1:
            members = [*_joined_ranges(ranges, 1 if kind is IntegerType else 0), *without(ranges)]
    return members


def _joined_ranges(ranges: list[NumericType], gap: int) -> list[NumericType]:
    joined: list[NumericType] = []
    while ranges:
        *others, grown = ranges
        ranges = []
        for other in others:
            if other.low <= grown.high + gap and grown.low <= other.high + gap:
                grown = grown.hull(other)
            else:
                ranges.append(other)
        joined.append(grown)
    return joined


NOT_UNDEF: Final = NotUndefType()
