"""The attributes of a type, by the names that Puppet's Ruby classes give them."""

from muster_language.types import AliasType, PType
from muster_language.types.collections import StructType
from muster_language.types.pcore import type_attributes
from muster_language.types.wrappers import SensitiveType
from muster_language.values import Value


def type_attribute(ptype: PType, name: str) -> list[Value]:
    """The attribute, or an empty list if the type has none of that name."""
    attributes = _attributes(ptype)
    return [attributes[name]] if name in attributes else []


def _attributes(ptype: PType) -> dict[str, Value]:
    if isinstance(ptype, AliasType):
        return {"resolved_type": ptype.target}
    if isinstance(ptype, SensitiveType):
        return {"type": ptype.inner}
    attributes = type_attributes(ptype)
    if isinstance(ptype, StructType):
        elements = zip(ptype.fields, attributes["elements"], strict=True)
        return {"elements": [[name, *element.attributes.values()] for name, element in elements]}
    return attributes
