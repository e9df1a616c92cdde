"""Finds the type of a value."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Final

from muster_language.types import rich
from muster_language.types.base import ANY, UNDEF, UNIT, DefaultType, PType
from muster_language.types.callables import CallableType
from muster_language.types.collections import EMPTY_ARRAY, EMPTY_HASH, ArrayType, Field, HashType, StructType, TupleType
from muster_language.types.core import DATA, DEFERRED, RICH_DATA
from muster_language.types.references import ClassType, ResourceType
from muster_language.types.scalars import NUMERIC, SCALAR, SCALAR_DATA, BooleanType, FloatType, IntegerType
from muster_language.types.strings import STRING, EnumType, PatternType, RegexpType, StringType
from muster_language.types.unions import VariantType, variant
from muster_language.types.wrappers import IteratorType, SensitiveType, TypeType
from muster_language.values import DEFAULT, Block, Default, Deferred, Hash, Sensitive, Value, from_key
from muster_language.values.binary import Binary
from muster_language.values.iterator import Iterator
from muster_language.values.objects import NativeObject, ObjectValue
from muster_language.values.regexp import Regexp
from muster_language.values.semver import Interval, SemVer, SemVerRange
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp
from muster_language.values.uri import URI


def type_of(value: Value, detail: str = "detailed") -> PType:
    """What the function `type` gives: `detail` is detailed, reduced or generalized."""
    if detail == "detailed":
        return detailed_type(value)
    return reduced_type(value) if detail == "reduced" else reduced_type(value).generalize()


def type_name(value: Value) -> str:
    """The plain name of a value's type, for messages."""
    kind = type(value)
    if kind is list:
        return "Array"
    return "Hash" if kind is dict else reduced_type(value).name


def detailed_type(value: Value) -> PType:
    """The narrowest type, with a Tuple for an array and a Struct for a hash."""
    kind = type(value)
    if kind is list and value:
        return TupleType(map(detailed_type, value))
    if kind is dict and value:
        if all(type(key) is str and key for key in value):
            return StructType({key: Field(detailed_type(item), True) for key, item in value.items()})
        keys = variant(detailed_type(from_key(key)) for key in value)
        return HashType(keys, variant(map(detailed_type, value.values())), IntegerType(len(value), len(value)))
    if kind is SemVer:
        return rich.SemVerType([SemVerRange([Interval(value, value)], f"{value} - {value}")])
    return reduced_type(value)


def reduced_type(value: Value) -> PType:
    """The narrowest type that has one type for all the elements of a collection."""
    infer = _INFERENCES.get(type(value))
    if infer is not None:
        return infer(value)
    if isinstance(value, NativeObject):
        return value.type
    return TypeType(value) if isinstance(value, PType) else rich.RuntimeType("python", type(value).__name__)


def _shared_type(values: Iterable[Value]) -> PType:
    types = list(map(reduced_type, values))
    texts = [each.value for each in types if isinstance(each, StringType) and each.value is not None]
    if len(texts) == len(types) and len(set(texts)) > 1:
        return EnumType(texts)
    return reduce(common_type, types)


def _array_type(items: list[Value]) -> PType:
    return ArrayType(_shared_type(items), IntegerType(len(items), len(items))) if items else EMPTY_ARRAY


def _hash_type(table: Hash) -> PType:
    if not table:
        return EMPTY_HASH
    return HashType(
        _shared_type(map(from_key, table)), _shared_type(table.values()), IntegerType(len(table), len(table))
    )


def _object_type(value: ObjectValue) -> PType:
    return value.type.with_conditions({name: value.values.get(name) for name in value.type.type_parameters})


def _block_type(block: Block) -> PType:
    counts = IntegerType(block.least, DEFAULT if block.most is None else block.most)
    return CallableType(TupleType([ANY] * block.parameter_count, counts))


_INFERENCES: Final[dict[type, Callable[[Value], PType]]] = {
    str: lambda value: StringType(value=value),
    int: lambda value: IntegerType(value, value),
    float: lambda value: FloatType(value, value),
    bool: BooleanType,
    type(None): lambda _: UNDEF,
    list: _array_type,
    dict: _hash_type,
    Default: lambda _: DefaultType(),
    Regexp: RegexpType,
    Sensitive: lambda value: SensitiveType(reduced_type(value.value)),
    Deferred: lambda _: DEFERRED,
    ObjectValue: _object_type,
    Block: _block_type,
    Iterator: lambda value: IteratorType(value.element_type),
    Binary: lambda _: rich.BinaryType(),
    Timespan: lambda value: rich.TimespanType(value, value),
    Timestamp: lambda value: rich.TimestampType(value, value),
    SemVer: lambda _: rich.SemVerType(),
    SemVerRange: lambda _: rich.SemVerRangeType(),
    URI: rich.URIType.of,
}


def common_type(one: PType, other: PType) -> PType:
    """A type that holds the instances of both. As in Puppet, undef is passed over."""
    if one is UNDEF or one is UNIT:
        return one if other is UNDEF else other
    if other is UNDEF or one.accepts(other):
        return one
    if other.accepts(one):
        return other
    if joined := _joined_strings(one, other) or _joined_alike(one, other):
        return joined
    return next(
        wide
        for wide in (NUMERIC, SCALAR_DATA, SCALAR, DATA, RICH_DATA, ANY)
        if wide.accepts(one) and wide.accepts(other)
    )


def _joined_strings(one: PType, other: PType) -> PType | None:
    if not isinstance(one, StringType | EnumType) or not isinstance(other, StringType | EnumType):
        return None
    if isinstance(one, StringType) and isinstance(other, StringType) and one.size and other.size:
        return StringType(one.size.hull(other.size))
    values = [value for each in (one, other) for value in (each.values if isinstance(each, EnumType) else [each.value])]
    texts = [value for value in values if value is not None]
    return EnumType(texts) if len(texts) == len(values) else STRING


def _joined_alike(one: PType, other: PType) -> PType | None:
    match one, other:
        case ArrayType(), ArrayType():
            return ArrayType(common_type(one.item, other.item))
        case HashType(), HashType():
            return HashType(common_type(one.keys, other.keys), common_type(one.values, other.values))
        case ResourceType(), ResourceType():
            return ResourceType(one.type_name if one.type_name == other.type_name else None)
        case IntegerType(), IntegerType():
            return one.hull(other)
        case FloatType(), FloatType():
            return one.hull(other)
        case PatternType(), PatternType():
            return PatternType(one.regexps + other.regexps)
        case VariantType(), VariantType():
            return variant([one, other])
        case TypeType(), TypeType():
            return TypeType(common_type(one.inner or ANY, other.inner or ANY))
        case (ClassType(), ClassType()) | (RegexpType(), RegexpType()) | (CallableType(), CallableType()):
            return type(one)()
    return None
