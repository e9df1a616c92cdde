"""Types that say something of another type: Type, Sensitive, Iterable, Iterator and Init."""

from collections.abc import Hashable

from muster_language.types.base import ANY, Assumed, PType
from muster_language.types.scalars import IntegerType
from muster_language.types.strings import EnumType
from muster_language.types.unions import WrapperType
from muster_language.values import Sensitive, Value
from muster_language.values.iterator import Iterator
from muster_language.values.objects import NativeObject


class TypeType(WrapperType):
    """`Type`: the types that the inner type accepts."""

    __slots__ = ()
    name = "Type"

    def matches(self, value: Value) -> bool:
        return isinstance(value, PType) and (self.inner is None or self.inner.accepts(value))

    def element(self) -> PType | None:
        return (
            self.inner if isinstance(self.inner, EnumType | IntegerType) and lists_its_instances(self.inner) else None
        )


def lists_its_instances(value: Value) -> bool:
    """Whether `value` is a type that can be iterated over."""
    ptype = value.resolved() if isinstance(value, PType) else None
    return isinstance(ptype, EnumType) or (isinstance(ptype, IntegerType) and ptype.finite)


def is_iterable(value: Value) -> bool:
    kind = type(value)
    if kind in (list, dict, str, Iterator) or (kind is int and value >= 0):
        return True
    return value.elements is not None if isinstance(value, NativeObject) else lists_its_instances(value)


class SensitiveType(WrapperType):
    """`Sensitive`: hidden values of the inner type.

    It forgets sizes and ranges, since they would tell of the secret.
    """

    __slots__ = ()
    name = "Sensitive"

    def __init__(self, inner: PType | None = None) -> None:
        self.inner = None if inner is None or inner is ANY else inner.generalize()

    def matches(self, value: Value) -> bool:
        return type(value) is Sensitive and (self.inner is None or self.inner.matches(value.value))


class IterableType(WrapperType):
    """`Iterable`: whatever `each` can go through."""

    __slots__ = ("classes",)
    name = "Iterable"
    iterable = True

    def __init__(self, inner: PType | None = None) -> None:
        self.inner = inner
        self.classes = frozenset({list, dict, str, Iterator} if inner is None or inner is ANY else ())

    def matches(self, value: Value) -> bool:
        if self.classes:
            return is_iterable(value)
        from muster_language.types.inference import reduced_type

        return self.accepts(reduced_type(value))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        element = other.element()
        if self.inner is None or self.classes:
            return other.iterable or element is not None
        return element is not None and self.inner.accepts(element, assumed)

    def element(self) -> PType | None:
        return self.inner


class IteratorType(WrapperType):
    """`Iterator`: the lazy sequences that `step` and `reverse_each` give."""

    __slots__ = ()
    name = "Iterator"
    iterable = True

    def matches(self, value: Value) -> bool:
        if type(value) is not Iterator or self.inner is None:
            return type(value) is Iterator
        return value.element_type is not None and self.inner.accepts(value.element_type)

    def element(self) -> PType | None:
        return self.inner


class InitType(WrapperType):
    """What `new` can turn into the inner type, when it is also given `extra`."""

    __slots__ = ("extra",)
    name = "Init"

    def __init__(self, inner: PType | None = None, extra: list[Value] | None = None) -> None:
        self.inner = inner
        self.extra = extra or []

    def sources(self) -> PType:
        from muster_language.types.conversions import convertible_to

        return convertible_to(self.inner, self.extra)

    def matches(self, value: Value) -> bool:
        return self.sources().matches(value)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return super().covers(other, assumed) if isinstance(other, InitType) else self.sources().accepts(other, assumed)

    def parameterize(self, arguments: list[Value]) -> PType:
        (inner,) = self.expect(arguments[:1], 1, 1, "a type, and then more arguments for `new`", PType)
        return InitType(inner, arguments[1:])

    def key(self) -> Hashable:
        return str(self)

    def parameters(self) -> list[Value]:
        return [self.inner, *self.extra] if self.inner else []

    def normalize(self) -> PType:
        return self
