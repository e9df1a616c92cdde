"""The types of arrays and hashes."""

from collections.abc import Hashable, Iterable
from typing import Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.types.base import ANY, UNDEF, UNIT, Assumed, PType, is_bound
from muster_language.types.scalars import ANY_SIZE, NO_SIZE, IntegerType, size_range
from muster_language.types.strings import STRING, EnumType, StringType
from muster_language.types.text import inspect
from muster_language.types.unions import NotUndefType, OptionalType, variant
from muster_language.values import Key, Value, flatten, make_hash, pairs


class CollectionType(PType):
    """`Collection`: arrays and hashes within a range of sizes."""

    __slots__ = ("classes", "size")
    name = "Collection"
    iterable = True

    def __init__(self, size: IntegerType | None = None) -> None:
        self.size = size
        self.classes = PType.classes if size else frozenset({list, dict})

    def sizes(self) -> IntegerType:
        return self.size or ANY_SIZE

    def matches(self, value: Value) -> bool:
        return type(value) in (list, dict) and self.sizes().matches(len(value))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, CollectionType) and self.sizes().spans(other.sizes())

    def parameterize(self, arguments: list[Value]) -> PType:
        return CollectionType(size_range(self, flatten(arguments)))

    def key(self) -> Hashable:
        return self.size

    def parameters(self) -> list[Value]:
        return self.size.parameters() if self.size else []

    def generalize(self) -> PType:
        return CollectionType()

    def normalize(self) -> PType:
        """Puppet forgets the size of a Collection in an alias, and so code may rely on that."""
        return CollectionType()


class ArrayType(CollectionType):
    """`Array`: arrays whose elements have one type."""

    __slots__ = ("item",)
    name = "Array"

    def __init__(self, item: PType = ANY, size: IntegerType | None = None) -> None:
        self.item = UNIT if size == NO_SIZE else item
        self.size = size
        self.classes = frozenset({list} if item is ANY and size is None else ())

    def matches(self, value: Value) -> bool:
        if type(value) is not list:
            return False
        size = self.size
        item = self.item
        if size is not None and not size.low <= len(value) <= size.high:
            return False
        return not value or item is ANY or item.classes.issuperset(map(type, value)) or all(map(item.matches, value))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, ArrayType | TupleType) or not self.sizes().spans(other.sizes()):
            return False
        items = other.items if isinstance(other, TupleType) else [other.item]
        return all(self.item.accepts(item, assumed) for item in items)

    def parameterize(self, arguments: list[Value]) -> PType:
        flat = flatten(arguments)
        if flat and isinstance(flat[0], PType):
            return ArrayType(flat[0], size_range(self, flat[1:]) if flat[1:] else None)
        if len(flat) != 2:
            raise self.refusal(flat, "the type of its elements, and then sizes")
        return ArrayType(ANY, size_range(self, flat))

    def key(self) -> Hashable:
        return self.item, self.size

    def parameters(self) -> list[Value]:
        if self.size == NO_SIZE:
            return [0, 0]
        return [] if self.classes else [self.item, *super().parameters()]

    def generalize(self) -> PType:
        return ArrayType(self.item.generalize())

    def normalize(self) -> PType:
        return ArrayType(self.item.normalize(), None if self.item is ANY else self.size)

    def element(self) -> PType | None:
        return None if self.item is ANY else self.item


class TupleType(CollectionType):
    """Arrays with a type for each place. The last type also holds for all later places."""

    __slots__ = ("items",)
    name = "Tuple"

    def __init__(self, items: Iterable[PType] = (), size: IntegerType | None = None) -> None:
        self.items = tuple(items)
        self.size = size
        self.classes = PType.classes

    def sizes(self) -> IntegerType:
        return self.size or (IntegerType(len(self.items), len(self.items)) if self.items else ANY_SIZE)

    def item_at(self, index: int) -> PType:
        return self.items[min(index, len(self.items) - 1)] if self.items else ANY

    def matches(self, value: Value) -> bool:
        if type(value) is not list or not self.sizes().matches(len(value)):
            return False
        return all(self.item_at(index).matches(item) for index, item in enumerate(value))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, ArrayType | TupleType) or not self.sizes().spans(other.sizes()):
            return False
        if isinstance(other, ArrayType):
            places = int(min(len(self.items), other.sizes().high))
            return all(item.accepts(other.item, assumed) for item in self.items[:places])
        return all(self.item_at(index).accepts(item, assumed) for index, item in enumerate(other.items))

    def parameterize(self, arguments: list[Value]) -> PType:
        items, size = split_sizes(self, flatten(arguments))
        return TupleType(self.expect(items, 1, None, "types, and then sizes", PType), size)

    def key(self) -> Hashable:
        return self.items, self.size

    def parameters(self) -> list[Value]:
        return [*self.items, *super().parameters()] if self.items else []

    def generalize(self) -> PType:
        return TupleType([item.generalize() for item in self.items], self.size)

    def normalize(self) -> PType:
        return TupleType([item.normalize() for item in self.items], self.size)

    def element(self) -> PType:
        return variant(self.items)


def split_sizes(owner: PType, arguments: list[Value]) -> tuple[list[Value], IntegerType | None]:
    """Takes up to two bounds off the end of a type's parameters."""
    count = 0
    while count < min(2, len(arguments)) and is_bound(arguments[-1 - count]):
        count += 1
    return (arguments[:-count], size_range(owner, arguments[-count:])) if count else (arguments, None)


class HashType(CollectionType):
    """`Hash`: hashes with one type of key and one of value."""

    __slots__ = ("keys", "values")
    name = "Hash"

    def __init__(self, keys: PType = ANY, values: PType = ANY, size: IntegerType | None = None) -> None:
        self.keys, self.values = (UNIT, UNIT) if size == NO_SIZE else (keys, values)
        self.size = size
        self.classes = frozenset({dict} if keys is ANY and values is ANY and size is None else ())

    def matches(self, value: Value) -> bool:
        if type(value) is not dict:
            return False
        size = self.size
        keys = self.keys
        values = self.values
        if size is not None and not size.low <= len(value) <= size.high:
            return False
        if not value:
            return True
        if keys is not ANY and not keys.classes.issuperset(map(type, value)):
            for key in value:
                if not keys.matches(key.value if type(key) is Key else key):
                    return False
        items = value.values()
        return values is ANY or values.classes.issuperset(map(type, items)) or all(map(values.matches, items))

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, HashType | StructType) or not self.sizes().spans(other.sizes()):
            return False
        if isinstance(other, HashType):
            return self.keys.accepts(other.keys, assumed) and self.values.accepts(other.values, assumed)
        fields = other.fields.items()
        return all(self.keys.matches(name) and self.values.accepts(field.type, assumed) for name, field in fields)

    def parameterize(self, arguments: list[Value]) -> PType:
        flat = flatten(arguments)
        if [type(each) for each in flat] == [int, int]:
            return HashType(ANY, ANY, size_range(self, flat))
        keys, values = self.expect(flat[:2], 2, 2, "the types of its keys and of its values, and then sizes", PType)
        return HashType(keys, values, size_range(self, flat[2:]) if flat[2:] else None)

    def key(self) -> Hashable:
        return self.keys, self.values, self.size

    def parameters(self) -> list[Value]:
        if self.size == NO_SIZE:
            return [0, 0]
        return [] if self.classes else [self.keys, self.values, *super().parameters()]

    def generalize(self) -> PType:
        return self if self.size == NO_SIZE else HashType(self.keys.generalize(), self.values.generalize())

    def normalize(self) -> PType:
        return HashType(self.keys.normalize(), self.values.normalize(), self.size)

    def element(self) -> PType:
        return pair_type(UNIT, UNIT) if self.classes else pair_type(self.keys, self.values)


def pair_type(key: PType, value: PType) -> PType:
    return TupleType([key, value], IntegerType(2, 2))


class Field(NamedTuple):
    """The type of one key's value in a Struct, and whether the key must be there."""

    type: PType
    required: bool


class StructType(CollectionType):
    """`Struct`: hashes with named keys, each with a type of its own."""

    __slots__ = ("fields", "required")
    name = "Struct"

    def __init__(self, fields: dict[str, Field] | None = None) -> None:
        self.fields = fields or {}
        self.required = frozenset(name for name, field in self.fields.items() if field.required)
        self.size = IntegerType(len(self.fields), len(self.fields))
        self.classes = PType.classes

    def matches(self, value: Value) -> bool:
        if type(value) is not dict or not value.keys() >= self.required:
            return False
        fields = self.fields
        for key, item in value.items():
            field = fields.get(key)
            if field is None or not field[0].matches(item):
                return False
        return True

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if isinstance(other, StructType):
            return self.required <= other.required and all(
                name in self.fields and self.fields[name].type.accepts(field.type, assumed)
                for name, field in other.fields.items()
            )
        if not isinstance(other, HashType) or (self.required and not STRING.accepts(other.keys, assumed)):
            return False
        fitting = all(self.fields[name].type.accepts(other.values, assumed) for name in self.required)
        return fitting and IntegerType(len(self.required), len(self.fields)).spans(other.sizes())

    def parameterize(self, arguments: list[Value]) -> PType:
        if len(arguments) != 1 or type(arguments[0]) is not dict:
            raise self.refusal(arguments, "one hash of keys and their types")
        return StructType(dict(_field(key, value) for key, value in pairs(arguments[0])))

    def key(self) -> Hashable:
        return tuple(self.fields.items())

    def parameters(self) -> list[Value]:
        entries: list[tuple[Value, Value]] = []
        for name, field in self.fields.items():
            rule = NotUndefType if field.required else OptionalType
            implied = field.required != field.type.accepts(UNDEF)
            entries.append((name if implied else rule(StringType(value=name)), field.type))
        return [make_hash(entries)] if entries else []

    def generalize(self) -> PType:
        return StructType({name: field._replace(type=field.type.generalize()) for name, field in self.fields.items()})

    def normalize(self) -> PType:
        return StructType({name: field._replace(type=field.type.normalize()) for name, field in self.fields.items()})

    def element(self) -> PType:
        names = variant(StringType(value=name) for name in self.fields)
        return pair_type(names, variant(field.type for field in self.fields.values()))


def _field(key: Value, value: Value) -> tuple[str, Field]:
    if not isinstance(value, PType):
        raise PuppetError(f"The Struct key {inspect(key)} needs a type, not {inspect(value)}")
    if type(key) is str and key:
        return key, Field(value, not value.accepts(UNDEF))
    name = key.inner if isinstance(key, OptionalType | NotUndefType) else key
    if isinstance(name, StringType) and name.value is not None:
        return name.value, Field(value, not isinstance(key, OptionalType))
    if isinstance(key, EnumType) and len(key.values) == 1:
        return key.values[0], Field(value, True)
    raise PuppetError(f"A Struct's key is a non-empty string, alone or in Optional or NotUndef, not {inspect(key)}")


EMPTY_ARRAY: Final = ArrayType(UNIT, NO_SIZE)
EMPTY_HASH: Final = HashType(UNIT, UNIT, NO_SIZE)
