"""The types that every environment has, by name."""

from types import MappingProxyType
from typing import Final

from muster_language.types import collections, rich, scalars, strings, unions, wrappers
from muster_language.types.alias import AliasType
from muster_language.types.base import ANY, UNDEF, DefaultType, PType
from muster_language.types.callables import CallableType
from muster_language.types.collections import ArrayType, HashType
from muster_language.types.objects import OBJECT, Attribute, ObjectType
from muster_language.types.references import CatalogEntryType, ClassType, ResourceType, UnresolvedType
from muster_language.types.strings import STRING, EnumType, PatternType, RegexpType
from muster_language.types.unions import NOT_UNDEF, OptionalType, VariantType
from muster_language.types.wrappers import SensitiveType, TypeType
from muster_language.values.regexp import Regexp


def _alias(name: str, target: PType) -> AliasType:
    return AliasType(name, built_in=True).resolve(target)


DATA: Final = AliasType("Data", built_in=True)
DATA.resolve(VariantType([scalars.SCALAR_DATA, UNDEF, HashType(STRING, DATA), ArrayType(DATA)]))

_RICH_DATA_KEY: Final = _alias("RichDataKey", VariantType([STRING, scalars.NUMERIC]))
_RICH_LEAVES: Final = (
    *(scalars.SCALAR, rich.SemVerRangeType(), rich.BinaryType(), SensitiveType(), TypeType(), rich.TypeSetType()),
    *(rich.URIType(), OBJECT, UNDEF, DefaultType()),
)
RICH_DATA: Final = AliasType("RichData", built_in=True)
RICH_DATA.resolve(VariantType([HashType(_RICH_DATA_KEY, RICH_DATA), ArrayType(RICH_DATA), *_RICH_LEAVES]))

DEFERRED: Final = ObjectType(
    "Deferred",
    {
        "name": Attribute(PatternType([Regexp(r"\A[$]?[a-z][a-z0-9_]*(?:::[a-z][a-z0-9_]*)*\z")])),
        "arguments": Attribute(OptionalType(ArrayType()), None),
    },
)

_WORDS: Final = strings.StringType(scalars.IntegerType(1))
_CONDITION: Final = OptionalType(
    VariantType([STRING, RegexpType(), *map(TypeType, (EnumType(), PatternType(), NOT_UNDEF, UNDEF))])
)
ERROR: Final = ObjectType(
    "Error",
    {
        "msg": Attribute(_WORDS),
        "kind": Attribute(OptionalType(_WORDS), None),
        "details": Attribute(OptionalType(HashType(_WORDS, DATA)), None),
        "issue_code": Attribute(OptionalType(_WORDS), None),
    },
    type_parameters={"kind": _CONDITION, "issue_code": _CONDITION},
)
ERROR.definition = {"functions": {"message": CallableType(collections.TupleType(), returns=_WORDS)}}
ANNOTATION: Final = ObjectType("Annotation")

_TYPES: Final[tuple[PType, ...]] = (
    *(ANY, DATA, RICH_DATA, _RICH_DATA_KEY, *_RICH_LEAVES, DEFERRED, ERROR, ANNOTATION, ObjectType("Pcore")),
    *(scalars.SCALAR_DATA, scalars.NUMERIC, scalars.INTEGER, scalars.FloatType(), scalars.BOOLEAN),
    *(STRING, EnumType(), PatternType(), RegexpType()),
    *(collections.CollectionType(), ArrayType(), HashType(), collections.TupleType(), collections.StructType()),
    *(VariantType(), unions.OptionalType(), NOT_UNDEF),
    *(wrappers.IterableType(), wrappers.IteratorType(), wrappers.InitType(), CallableType()),
    *(CatalogEntryType(), ClassType(), ResourceType(), UnresolvedType()),
    *(rich.TimespanType(), rich.TimestampType(), rich.SemVerType(), rich.RuntimeType()),
    *(_alias("Puppet::LookupKey", _RICH_DATA_KEY), _alias("Puppet::LookupValue", RICH_DATA)),
)
CORE_TYPES: Final = MappingProxyType({ptype.name.lower(): ptype for ptype in _TYPES})


def core_type(name: str) -> PType | None:
    return CORE_TYPES.get(name.lower().removeprefix("::"))
