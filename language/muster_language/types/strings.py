"""The types of strings, and Regexp."""

from collections.abc import Hashable, Iterable
from typing import Final

from muster_language.types.base import Assumed, PType
from muster_language.types.scalars import ANY_SIZE, IntegerType, ScalarDataType, ScalarType, size_range
from muster_language.types.text import fold_case
from muster_language.values import Value, flatten
from muster_language.values.regexp import Regexp


class StringType(ScalarDataType):
    """Strings of some sizes, or the one string `value`, which inference gives."""

    __slots__ = ("classes", "size", "value")
    name = "String"
    iterable = True

    def __init__(self, size: IntegerType | None = None, value: str | None = None) -> None:
        self.size = size
        self.value = value
        self.classes = _STRINGS if size is None and value is None else PType.classes

    def matches(self, value: Value) -> bool:
        if type(value) is not str:
            return False
        size = self.size
        if size is None:
            return self.value is None or self.value == value
        return bool(size.low <= len(value) <= size.high)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, StringType | EnumType | PatternType):
            return False
        if self.value is not None:
            return self == other or (isinstance(other, EnumType) and other == EnumType([self.value]))
        return self.size is None or self.size.spans(other.sizes())

    def sizes(self) -> IntegerType:
        return self.size or ANY_SIZE if self.value is None else IntegerType(len(self.value), len(self.value))

    def parameterize(self, arguments: list[Value]) -> PType:
        return StringType(size_range(self, flatten(arguments)))

    def key(self) -> Hashable:
        return self.size, self.value

    def parameters(self) -> list[Value]:
        return self.size.parameters() if self.size else []

    def generalize(self) -> PType:
        return STRING

    def element(self) -> PType:
        return CHARACTER


class EnumType(ScalarDataType):
    """`Enum`: one of some strings."""

    __slots__ = ("_members", "ignores_case", "values")
    name = "Enum"
    classes = frozenset()
    iterable = True

    def __init__(self, values: Iterable[str] = (), ignores_case: bool = False) -> None:
        self.values = tuple(sorted(set(values)))
        self.ignores_case = ignores_case
        self._members = frozenset(map(fold_case, self.values) if ignores_case else self.values)

    def matches(self, value: Value) -> bool:
        return type(value) is str and (fold_case(value) if self.ignores_case else value) in self._members

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not self.values:
            return isinstance(other, StringType | EnumType | PatternType)
        if isinstance(other, EnumType):
            return (
                bool(other.values) and self.ignores_case >= other.ignores_case and all(map(self.matches, other.values))
            )
        return isinstance(other, StringType) and self.matches(other.value)

    def sizes(self) -> IntegerType:
        return IntegerType(min(map(len, self.values)), max(map(len, self.values))) if self.values else ANY_SIZE

    def parameterize(self, arguments: list[Value]) -> PType:
        values = flatten(arguments)
        ignores_case = bool(values) and type(values[-1]) is bool and values.pop()
        return EnumType(self.expect(values, 1, None, "strings", str), ignores_case)

    def key(self) -> Hashable:
        return self.values, self.ignores_case

    def parameters(self) -> list[Value]:
        return [*self.values, True] if self.ignores_case else list(self.values)

    def generalize(self) -> PType:
        return StringType(self.sizes()) if self.values else STRING

    def element(self) -> PType:
        return CHARACTER


class RegexpType(ScalarType):
    """`Regexp`: all regular expressions, or just one."""

    __slots__ = ("regexp",)
    name = "Regexp"
    classes = frozenset()

    def __init__(self, regexp: Regexp | None = None) -> None:
        self.regexp = regexp

    def matches(self, value: Value) -> bool:
        return type(value) is Regexp and (self.regexp is None or self.regexp == value)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, RegexpType) and self.regexp in (None, other.regexp)

    def parameterize(self, arguments: list[Value]) -> PType:
        (pattern,) = self.expect(arguments, 1, 1, "a regular expression or a string", str, Regexp)
        return RegexpType(Regexp(pattern) if type(pattern) is str else pattern)

    def key(self) -> Hashable:
        return self.regexp

    def parameters(self) -> list[Value]:
        return [self.regexp] if self.regexp else []


class PatternType(ScalarDataType):
    """`Pattern`: strings that match any of some regular expressions."""

    __slots__ = ("regexps",)
    name = "Pattern"
    classes = frozenset()

    def __init__(self, regexps: Iterable[Regexp] = ()) -> None:
        self.regexps = tuple(dict.fromkeys(regexps))

    def matches(self, value: Value) -> bool:
        if type(value) is not str:
            return False
        for regexp in self.regexps:
            if regexp.test(value):
                return True
        return not self.regexps

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not self.regexps:
            return isinstance(other, StringType | EnumType | PatternType)
        if isinstance(other, EnumType):
            return bool(other.values) and all(map(self.matches, other.values))
        return self.matches(other.value) if isinstance(other, StringType) else self == other

    def sizes(self) -> IntegerType:
        return ANY_SIZE

    def parameterize(self, arguments: list[Value]) -> PType:
        regexps: list[Regexp] = []
        for each in self.expect(arguments, 1, None, "regular expressions", str, Regexp, RegexpType, PatternType):
            if isinstance(each, PatternType):
                regexps += each.regexps
            elif isinstance(each, RegexpType):
                regexps.append(each.regexp or Regexp(""))
            else:
                regexps.append(Regexp(each) if type(each) is str else each)
        return PatternType(regexps)

    def key(self) -> Hashable:
        return frozenset(self.regexps)

    def parameters(self) -> list[Value]:
        return list(self.regexps)


_STRINGS: Final[frozenset[type]] = frozenset({str})
STRING: Final = StringType()
CHARACTER: Final = StringType(IntegerType(1, 1))
