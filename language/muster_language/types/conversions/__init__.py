"""`new`: makes a value of a type from other values."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.base import ANY, PType
from muster_language.types.collections import Field, StructType
from muster_language.types.conversions.forms import Form, form, typed_form
from muster_language.types.core import DEFERRED, RICH_DATA, core_type
from muster_language.types.inference import type_name
from muster_language.types.mismatch import describe_mismatch
from muster_language.types.objects import OBJECT, ObjectType
from muster_language.types.parser import parse_type
from muster_language.types.references import ResourceType, UnresolvedType
from muster_language.types.rich import TimestampType
from muster_language.types.strings import STRING
from muster_language.types.text import inspect
from muster_language.types.unions import NotUndefType, OptionalType, variant
from muster_language.types.wrappers import InitType, SensitiveType, TypeType
from muster_language.values import MISSING, Deferred, Hash, Sensitive, Value
from muster_language.values.objects import NO_ARGUMENTS, ObjectValue

# The module that has each type's forms. Most compiles convert little, so each is loaded on first use.
_FAMILIES: Final = {
    **dict.fromkeys(("Integer", "Float", "Numeric", "Boolean"), "numbers"),
    **dict.fromkeys(("Array", "Tuple", "Hash", "Struct"), "collections"),
    **dict.fromkeys(("Timespan", "Timestamp"), "times"),
    **dict.fromkeys(("Binary", "SemVer", "SemVerRange", "URI", "Regexp"), "notations"),
    "String": "strings",
}
_STANDING_RESOURCES: Final = "Exec File Filebucket Group Node Notify Package Resources Schedule Service Stage Tidy User"


def create(ptype: PType, arguments: list[Value], uncacheable: Callable[[str], None] | None = None) -> Value:
    """`uncacheable` is told when the result depends on the clock."""
    target = ptype.resolved()
    if isinstance(target, InitType) and target.inner and len(arguments) == 1:
        return create(target.inner, _initial_arguments(target, arguments[0]), uncacheable)
    if len(arguments) == 1:
        if target.matches(arguments[0]):
            return arguments[0]
        if target is STRING and type(arguments[0]) is int:
            return str(arguments[0])
    while isinstance(target, OptionalType | NotUndefType) and target.inner:
        target = target.inner.resolved()
    forms = _forms(target)
    fitting = next((each for each in forms if each.takes.matches(arguments)), None)
    if fitting is None:
        raise _refusal(target, forms, arguments)
    if isinstance(target, TimestampType) and uncacheable and _reads_clock(arguments):
        uncacheable("Timestamp() reads the clock")
    result = fitting.make(*arguments)
    if not ptype.matches(result):
        raise PuppetError(f"The conversion to {ptype!r} {describe_mismatch(ptype, result)}")
    return result


def _reads_clock(arguments: list[Value]) -> bool:
    from muster_language.values.calendar import is_local

    return not arguments or is_local(arguments[0].get("timezone") if type(arguments[0]) is dict else arguments[-1])


def _forms(target: PType) -> list[Form]:
    if isinstance(target, ObjectType):
        if target is not OBJECT:
            return _object_forms(target)
    elif target.name in _FAMILIES:
        forms: list[Form] = import_module(f"{__name__}.{_FAMILIES[target.name]}").FORMS[target.name]
        return forms
    if isinstance(target, SensitiveType):
        return [typed_form(lambda value: value if type(value) is Sensitive else Sensitive(value), [ANY], 1)]
    if isinstance(target, TypeType):
        return [form(partial(parse_type, named=_standing_type), "String[1]")]
    if isinstance(target, NotUndefType):
        return [form(lambda value: value, "Any")]
    raise PuppetError(f"There is no way to make a new {target!r}")


def _standing_type(name: str) -> PType:
    """Puppet's Type() loads no code, so an alias's name gives a type that nothing matches."""
    return core_type(name) or (ResourceType(name) if name in _STANDING_RESOURCES.split() else UnresolvedType(name))


def _object_forms(target: ObjectType) -> list[Form]:
    attributes = target.settable()
    fields = {name: Field(each.type, each.default is MISSING) for name, each in attributes.items()}
    make = partial(_object, target)
    by_place = typed_form(
        lambda *values: make(dict(zip(attributes, values, strict=False))),
        [field.type for field in fields.values()],
        sum(field.required for field in fields.values()),
    )
    return [typed_form(make, [StructType(fields)], 1), by_place]


def _object(target: ObjectType, given: Hash) -> Value:
    if target is DEFERRED:
        return Deferred(given["name"], NO_ARGUMENTS if given.get("arguments") is None else given["arguments"])
    values = {name: given.get(name, attribute.default) for name, attribute in target.settable().items()}
    return ObjectValue(target.with_conditions({}), values)


def _refusal(target: PType, forms: list[Form], arguments: list[Value]) -> PuppetError:
    counted = [each.takes for each in forms if each.takes.sizes().matches(len(arguments))]
    if not counted:
        return PuppetError(f"{target.name}() can't take {len(arguments)} argument{'' if len(arguments) == 1 else 's'}")
    if len(arguments) == 1 and not isinstance(target, ObjectType) and type(arguments[0]) is not dict:
        shown = inspect(arguments[0]) if type(arguments[0]) is str else f"A value of type {type_name(arguments[0])}"
        return PuppetError(f"{shown} can't be converted to {target.name}")
    for index, argument in enumerate(arguments):
        expected = variant(takes.item_at(index) for takes in counted)
        counted = [takes for takes in counted if takes.item_at(index).matches(argument)]
        if not counted:
            break
    return PuppetError(f"{target.name}() argument {index + 1} {describe_mismatch(expected, argument)}")


def convertible_to(ptype: PType | None, extra: list[Value]) -> PType:
    """The instances of Init[ptype, *extra]: values, and arrays of arguments, that `new` takes."""
    if ptype is None:
        return RICH_DATA
    takes = [each.takes for each in _forms(ptype.resolved())]
    takes_extra = [
        each
        for each in takes
        if each.sizes().matches(len(extra) + 1) and all(each.item_at(at).matches(x) for at, x in enumerate(extra, 1))
    ]
    if extra and not takes_extra:
        raise PuppetError(f"{ptype!r}() can't take {inspect(extra)} after its first argument")
    lists = [] if extra else [each for each in takes if each.sizes().key() != (1, 1)]
    return variant([ptype, *[each.item_at(0) for each in takes_extra], *lists])


def _initial_arguments(init: InitType, value: Value) -> list[Value]:
    if init.extra or type(value) is not list or init.inner is None:
        return [value, *init.extra]
    takes = [each.takes for each in _forms(init.inner.resolved())]
    single = init.inner.matches(value) or any(each.sizes().high == 1 and each.matches([value]) for each in takes)
    return value if not single and any(each.matches(value) for each in takes) else [value]
