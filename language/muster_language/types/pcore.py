"""Types as objects with attributes, which is how Puppet's rich data carries them."""

from collections.abc import Callable
from typing import Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.types import rich
from muster_language.types.alias import AliasType
from muster_language.types.base import ANY, UNIT, PType
from muster_language.types.callables import CallableType
from muster_language.types.collections import ArrayType, CollectionType, Field, HashType, StructType, TupleType
from muster_language.types.core import core_type
from muster_language.types.objects import OBJECT, ObjectType
from muster_language.types.references import ClassType, ResourceType, UnresolvedType
from muster_language.types.scalars import NumericType
from muster_language.types.strings import EnumType, PatternType, RegexpType, StringType
from muster_language.types.unions import OptionalType, VariantType, WrapperType
from muster_language.types.wrappers import InitType
from muster_language.values import DEFAULT, Hash, Value
from muster_language.values.numbers import INFINITY
from muster_language.values.regexp import Regexp
from muster_language.values.semver import SemVerRange

_DEFINITION: Final = "_pcore_init_hash"
_ELEMENT: Final = "Pcore::StructElement"


class Described(NamedTuple):
    """A type as rich data gives it: the name of its meta-type, and its attributes."""

    name: str
    attributes: Hash


def describe_type(ptype: PType, repeated: bool) -> Described:
    """`ptype` as an object, without defaults at the end. An alias that is `repeated` within itself has only a name."""
    if isinstance(ptype, AliasType) and not isinstance(ptype.target, ObjectType):
        target = None if repeated or ptype.built_in else ptype.target
        return Described("Pcore::TypeAliasType", {"name": ptype.name, "type_expr": None, "resolved_type": target})
    ptype = ptype.resolved()
    if isinstance(ptype, ObjectType):
        return Described("Pcore::ObjectType", {_DEFINITION: {"name": ptype.name} if repeated else ptype.outline()})
    attributes = type_attributes(ptype)
    while attributes and not isinstance(ptype, CallableType) and _is_default(*next(reversed(attributes.items()))):
        attributes.popitem()
    return Described(f"Pcore::{ptype.name}Type", attributes)


def _is_default(name: str, value: Value) -> bool:
    if value is ANY:
        return name != "type"
    return value is None or value is False or (value == [] and name in ("ranges", "init_args"))


def type_attributes(ptype: PType) -> Hash:
    match ptype:
        case NumericType():
            return {
                "from": None if ptype.low == -INFINITY else ptype.low,
                "to": None if ptype.high == INFINITY else ptype.high,
            }
        case rich.TimeType():
            return {"from": ptype.low, "to": ptype.high}
        case StringType():
            return {"size_type_or_value": ptype.size or ptype.value}
        case EnumType():
            return {"values": list(ptype.values), "case_insensitive": ptype.ignores_case}
        case RegexpType():
            return {"pattern": ptype.regexp and ptype.regexp.portable_source()}
        case PatternType():
            return {"patterns": list(map(RegexpType, ptype.regexps))}
        case ArrayType():
            return {"element_type": ptype.item, "size_type": ptype.size}
        case HashType():
            return {"key_type": ptype.keys, "value_type": ptype.values, "size_type": ptype.size}
        case TupleType():
            return {"types": list(ptype.items), "size_type": ptype.size}
        case StructType():
            return {"elements": [_element(name, field) for name, field in ptype.fields.items()]}
        case CollectionType():
            return {"size_type": ptype.size}
        case VariantType():
            return {"types": list(ptype.members)}
        case InitType():
            return {"type": ptype.inner, "init_args": ptype.extra}
        case WrapperType():
            return {} if ptype.name == "Sensitive" else {"type": ptype.inner}
        case CallableType():
            returns = None if ptype.returns is ANY else ptype.returns
            return {"param_types": ptype.takes, "block_type": ptype.block, "return_type": returns}
        case UnresolvedType():
            return {"type_string": ptype.text}
        case ClassType():
            return {"class_name": ptype.class_name}
        case ResourceType():
            return {"type_name": ptype.type_name, "title": ptype.title}
        case rich.SemVerType():
            return {"ranges": list(ptype.ranges)}
        case rich.URIType():
            return {"parameters": ptype.conditions or None}
    return {}


def _element(name: str, field: Field) -> Described:
    key = StringType(value=name)
    return Described(_ELEMENT, {"key_type": key if field.required else OptionalType(key), "value_type": field.type})


def build_type(name: str, attributes: Hash, resolve: Callable[[str], PType]) -> Value:
    """The reverse of `describe_type`."""
    if name == _ELEMENT:
        return [attributes.get("key_type"), attributes.get("value_type")]
    kind = name.removeprefix("Pcore::").removesuffix("Type")
    try:
        if kind == "TypeAlias" and attributes.get("resolved_type"):
            return AliasType(attributes["name"]).resolve(attributes["resolved_type"])
        if kind == "TypeAlias":
            return resolve(attributes["name"])
        if kind == "Object":
            definition = attributes[_DEFINITION]
            return core_type(definition.get("name", "")) or (
                OBJECT.parameterize([definition]) if definition else OBJECT
            )
        base = UNIT if kind == "Unit" else core_type(kind)
        if base is not None:
            return _rebuilt(base, attributes.get) if attributes else base
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise PuppetError(f"The rich data for a {name} is not understood")


def _rebuilt(base: PType, get: Callable[..., Value]) -> PType:
    match base:
        case NumericType():
            return type(base)(*[DEFAULT if bound is None else bound for bound in (get("from"), get("to"))])
        case rich.TimeType():
            return type(base)(get("from"), get("to"))
        case StringType():
            given = get("size_type_or_value")
            return StringType(value=given) if type(given) is str else StringType(given)
        case EnumType():
            return EnumType(get("values"), get("case_insensitive", False))
        case RegexpType():
            return RegexpType(Regexp(get("pattern")) if type(get("pattern")) is str else get("pattern"))
        case PatternType():
            return PatternType(each.regexp for each in get("patterns"))
        case ArrayType():
            return ArrayType(_or_any(get("element_type")), get("size_type"))
        case HashType():
            return HashType(_or_any(get("key_type")), _or_any(get("value_type")), get("size_type"))
        case TupleType():
            return TupleType(get("types"), get("size_type"))
        case StructType():
            return base.parameterize([dict(get("elements"))])
        case CollectionType():
            return CollectionType(get("size_type"))
        case VariantType():
            return VariantType(get("types"))
        case InitType():
            return InitType(get("type"), get("init_args"))
        case WrapperType():
            return type(base)(get("type"))
        case CallableType():
            return CallableType(get("param_types"), get("block_type"), _or_any(get("return_type")))
        case UnresolvedType():
            return UnresolvedType(get("type_string"))
        case ClassType():
            return ClassType(get("class_name"))
        case ResourceType():
            return ResourceType(get("type_name"), get("title"))
        case rich.SemVerType():
            return rich.SemVerType(SemVerRange.parse(str(each)) for each in get("ranges"))
        case rich.URIType():
            return rich.URIType(get("parameters"))
    return base


def _or_any(ptype: PType | None) -> PType:
    return ptype or ANY
