"""What every type can do, and the types that have no parameters and no family.

A type answers two questions: `matches`, of a value, and `accepts`, of another type. The second takes two steps, so that
only unions and aliases need know of themselves. The offered type's `fits` breaks it into its members, and the target's
`covers` judges each of those.
"""

from collections.abc import Hashable
from typing import ClassVar, Final, TypeAlias

from muster_language.errors import PuppetError
from muster_language.types.literal import Trail, Writable, literal
from muster_language.types.text import inspect
from muster_language.values import DEFAULT, Default, Value, flatten

Assumed: TypeAlias = tuple[tuple["PType", "PType"], ...]
"""Pairs of types whose comparison is under way. Meeting one again means that a recursive alias fits."""


class PType(Writable):
    """A Puppet type. Types are values, and never change once they are made."""

    __slots__ = ()

    name: str
    classes: frozenset[type] = frozenset()
    """Python classes whose every instance matches: a container's check can then skip the call to `matches`."""
    iterable: ClassVar[bool] = False

    def matches(self, value: Value) -> bool:
        """Whether `value` is an instance."""
        return type(value) in self.classes

    def accepts(self, other: "PType", assumed: Assumed = ()) -> bool:
        """Whether every instance of `other` is an instance of this type."""
        return other.fits(self, assumed)

    def fits(self, target: "PType", assumed: Assumed) -> bool:
        """The other half of `accepts`, with which a union offers its members one by one."""
        return target.covers(self, assumed)

    def covers(self, other: "PType", assumed: Assumed) -> bool:
        """`accepts`, for an `other` that is no union."""
        return type(other) is type(self)

    def parameterize(self, arguments: list[Value]) -> "PType":
        """The `[]` operator."""
        raise PuppetError(f"{self.name} takes no parameters")

    def parameters(self) -> list[Value]:
        """What the type's text has between its brackets."""
        return []

    def key(self) -> Hashable:
        """What tells this type from others of its class."""
        return None

    def generalize(self) -> "PType":
        """The type without its sizes and ranges."""
        return self

    def normalize(self) -> "PType":
        """The simplest way to write the type, which is what an alias holds."""
        return self

    def resolved(self) -> "PType":
        """The type behind any aliases."""
        return self

    def element(self) -> "PType | None":
        """The type of what iterating over an instance gives, if that is known."""
        return None

    def write(self, trail: Trail) -> str:
        parameters = self.parameters()
        return self.name + literal(parameters, trail) if parameters else self.name

    def __str__(self) -> str:
        return self.write(None)

    def __repr__(self) -> str:
        return self.write(None)

    def __hash__(self) -> int:
        return hash((self.name, self.key()))

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, PType) and self.name == other.name and self.key() == other.key())

    def expect(self, arguments: list[Value], least: int, most: int | None, wanted: str, *kinds: type) -> list[Value]:
        """The arguments of `[]`, flattened, if there are so many and each is of one of `kinds`."""
        flat = flatten(arguments)
        counted = least <= len(flat) and (most is None or len(flat) <= most)
        if not counted or not all(
            type(each) in kinds or (isinstance(each, PType) and isinstance(each, kinds)) for each in flat
        ):
            raise self.refusal(flat, wanted)
        return flat

    def refusal(self, arguments: list[Value], wanted: str) -> PuppetError:
        return PuppetError(f"{self.name}[] takes {wanted}, not {inspect(arguments)[1:].removesuffix(']') or 'nothing'}")


class AnyType(PType):
    """`Any`, which every value matches."""

    __slots__ = ()
    name = "Any"
    classes = frozenset({str, int, float, bool, list, dict, type(None)})

    def matches(self, value: Value) -> bool:
        return True

    def accepts(self, other: PType, assumed: Assumed = ()) -> bool:
        return True

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return True


class UnitType(AnyType):
    """The elements of an empty collection: it accepts every type, and every type accepts it."""

    __slots__ = ()
    name = "Unit"

    def fits(self, target: PType, assumed: Assumed) -> bool:
        return True


class UndefType(PType):
    """`Undef`, whose one value is `undef`."""

    __slots__ = ()
    name = "Undef"
    classes = frozenset({type(None)})


class DefaultType(PType):
    """`Default`, whose one value is `default`."""

    __slots__ = ()
    name = "Default"
    classes = frozenset({Default})


ANY: Final = AnyType()
UNIT: Final = UnitType()
UNDEF: Final = UndefType()


def is_bound(value: Value) -> bool:
    """Whether `value` can be one end of a range of sizes."""
    return type(value) is int or value is DEFAULT
