"""Named types, which may refer to themselves."""

from collections.abc import Hashable

from muster_language.errors import PuppetError
from muster_language.types.base import UNDEF, Assumed, PType
from muster_language.types.literal import Trail
from muster_language.types.objects import OBJECT, ObjectType
from muster_language.types.unions import NotUndefType, OptionalType, VariantType, variant
from muster_language.values import Value


class AliasType(PType):
    """A named type, from `type Name = ...`. It is made in two steps, so that its target can hold the alias itself."""

    __slots__ = ("_flat", "built_in", "classes", "name", "target")

    def __init__(self, name: str, built_in: bool = False) -> None:
        self.name = name
        self.built_in = built_in
        self.target: PType | None = None
        self.classes = frozenset()
        self._flat: PType | None = None

    def resolve(self, target: Value) -> "AliasType":
        """Sets what the name stands for: a type, or the hash that defines an Object type."""
        if type(target) is dict:
            target = OBJECT.parameterize([target])
        if not isinstance(target, PType):
            raise PuppetError(f"The alias {self.name} must stand for a type")
        if isinstance(target, ObjectType) and target.anonymous and target is not OBJECT:
            target = target.named(self.name)
        members = target.members if isinstance(target, VariantType) else ()
        if self in members:
            target = variant(member for member in members if member != self)
        if (members or isinstance(target, AliasType)) and not _leaves(target, (self,)):
            raise PuppetError(f"The alias {self.name} stands for nothing but itself")
        self.target = target if self.built_in else target.normalize()
        self.classes = self.target.classes
        return self

    def matches(self, value: Value) -> bool:
        return (self._flat or self._flattened()).matches(value)

    def _flattened(self) -> PType:
        """The target as one union without aliases, so that no check can go round in a circle."""
        leaves = _leaves(self, ())
        known = [leaf for leaf in leaves if not isinstance(leaf, AliasType)]
        flat = variant(known)
        if len(known) == len(leaves):
            self._flat = flat
        return flat

    def accepts(self, other: PType, assumed: Assumed = ()) -> bool:
        return other is self or other.fits(self, assumed)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return (self._flat or self._flattened()).accepts(other, assumed)

    def fits(self, target: PType, assumed: Assumed) -> bool:
        if (target, self) in assumed or target == self:
            return True
        return self.target is not None and target.accepts(self.target, (*assumed, (target, self)))

    def parameterize(self, arguments: list[Value]) -> PType:
        if isinstance(self.target, ObjectType):
            return self.target.parameterize(arguments)
        raise PuppetError(f"{self.name} is an alias, which takes no parameters")

    def resolved(self) -> PType:
        return self.target.resolved() if self.target else self

    def element(self) -> PType | None:
        return self.target.element() if self.target else None

    def key(self) -> Hashable:
        return self.name

    def write(self, trail: Trail) -> str:
        if trail is None or self.built_in or self.target is None or self.name in trail:
            return self.name
        if isinstance(self.target, ObjectType) and self.target.name == self.name:
            return self.target.write(trail)
        return f"{self.name} = {self.target.write((*trail, self.name))}"

    def __str__(self) -> str:
        return self.write(())


def _leaves(ptype: PType, visiting: tuple[PType, ...]) -> list[PType]:
    """The types that a value is checked against in the end, through aliases and unions, leaving out loops."""
    if isinstance(ptype, AliasType):
        if ptype in visiting:
            return []
        return _leaves(ptype.target, (*visiting, ptype)) if ptype.target else [ptype]
    if isinstance(ptype, VariantType):
        return [leaf for member in ptype.members for leaf in _leaves(member, visiting)]
    if isinstance(ptype, OptionalType) and ptype.inner:
        return [UNDEF, *_leaves(ptype.inner, visiting)]
    if isinstance(ptype, NotUndefType) and ptype.inner:
        return [NotUndefType(variant(leaf for leaf in _leaves(ptype.inner, visiting) if leaf is not UNDEF))]
    return [ptype]
