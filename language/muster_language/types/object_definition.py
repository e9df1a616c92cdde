"""Makes an Object type from the hash that defines it."""

from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.base import PType
from muster_language.types.inference import type_of
from muster_language.types.mismatch import describe_mismatch
from muster_language.types.objects import Attribute, ObjectType
from muster_language.types.parser import parse_core_type
from muster_language.types.unions import OptionalType
from muster_language.values import DEFAULT, MISSING, Hash, Value

_NAME: Final = r"Pattern[/\A[a-z_]\w*\z/]"
_ATTRIBUTE: Final = """Struct[type => Type, value => Any, Optional[final] => Boolean, Optional[override] => Boolean,
    Optional[kind] => Enum[constant, derived, given_or_derived, reference], Optional[annotations] => Hash]"""
_DEFINITION: Final = rf"""Struct[
    Optional[name] => Pattern[/\A[A-Z][\w:]*\z/], Optional[parent] => Type, Optional[checks] => Any,
    Optional[attributes] => Hash[{_NAME}, Variant[Type, {_ATTRIBUTE}]], Optional[constants] => Hash[{_NAME}, Any],
    Optional[type_parameters] => Hash[{_NAME}, Variant[Type, {_ATTRIBUTE}]], Optional[functions] => Hash,
    Optional[equality] => Variant[{_NAME}, Array[{_NAME}]], Optional[equality_include_type] => Boolean,
    Optional[annotations] => Hash[Type, Hash]]"""


def define_object(definition: Hash) -> ObjectType:
    shape = parse_core_type(_DEFINITION)
    if not shape.matches(definition):
        raise PuppetError(f"The definition of an Object {describe_mismatch(shape, definition)}")
    parent = definition["parent"].resolved() if "parent" in definition else None
    if parent is not None and not isinstance(parent, ObjectType):
        raise PuppetError(f"The parent of an Object must be another Object type, not {parent!r}")
    inherited = parent.attributes if parent else {}
    own = {
        name: _attribute(name, given, inherited.get(name)) for name, given in definition.get("attributes", {}).items()
    }
    for name, value in definition.get("constants", {}).items():
        if name in own:
            raise PuppetError(f"'{name}' is both an attribute and a constant")
        own[name] = Attribute(type_of(value, "generalized"), value, "constant", True)
    parameters = dict(parent.type_parameters) if parent else {}
    for name, given in definition.get("type_parameters", {}).items():
        parameters[name] = OptionalType(given if isinstance(given, PType) else given["type"])
    ptype = ObjectType(definition.get("name", "Object"), inherited | own, parent, parameters)
    equality = definition.get("equality", list(own))
    ptype.equality = (*(parent.equality if parent else ()), *([equality] if type(equality) is str else equality))
    if unknown := [name for name in ptype.equality if name not in ptype.attributes]:
        raise PuppetError(f"The equality of an Object names '{unknown[0]}', which is not one of its attributes")
    ptype.definition = definition
    return ptype


def _attribute(name: str, given: Value, inherited: Attribute | None) -> Attribute:
    if isinstance(given, PType):
        given = {"type": given, "value": None} if isinstance(given, OptionalType) else {"type": given}
    kind = given.get("kind")
    attribute = Attribute(given["type"], given.get("value", MISSING), kind, given.get("final", kind == "constant"))
    if attribute.default is MISSING:
        if kind == "constant":
            raise PuppetError(f"The constant '{name}' needs a value")
    elif attribute.default is not DEFAULT and not attribute.type.matches(attribute.default):
        raise PuppetError(f"The attribute '{name}' {describe_mismatch(attribute.type, attribute.default)}")
    if given.get("override", False) != (inherited is not None):
        raise PuppetError(f"The attribute '{name}' must have override => true just when the parent has it too")
    if inherited and ((inherited.final and kind != "constant") or not inherited.type.accepts(attribute.type)):
        raise PuppetError(f"The attribute '{name}' can't override the parent's, which is final or of a narrower type")
    return attribute
