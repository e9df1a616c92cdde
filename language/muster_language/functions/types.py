"""Built-ins that make, test and describe values by their types."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.types import PType, describe_mismatch, type_of
from muster_language.types.conversions import create
from muster_language.types.objects import ObjectType
from muster_language.types.wrappers import InitType
from muster_language.values import Block, Hash, Sensitive, Value
from muster_language.values.objects import ObjectValue
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope


@builtin("new", "Type", "Any*", scope=True)
@builtin("new", "Type", "Any*", scope=True, block="any")
def new(scope: Scope, ptype: PType, *arguments: Value, block: Block | None = None) -> Value:
    # A value that needs no conversion skips the lambda too, as it does in Puppet.
    if len(arguments) == 1 and not isinstance(ptype, InitType) and ptype.matches(arguments[0]):
        return arguments[0]
    result = create(ptype, list(arguments), scope.compilation.inputs.uncacheable)
    if type(result) is Sensitive:
        scope.compilation.secrets.note_sensitive(result)
    return block(result) if block else result


@builtin("convert_to", "Any", "Type", "Any*", scope=True)
@builtin("convert_to", "Any", "Type", "Any*", scope=True, block=1)
def convert_to(scope: Scope, value: Value, ptype: PType, *arguments: Value, block: Block | None = None) -> Value:
    result = new(scope, ptype, value, *arguments)
    return block(result) if block else result


@builtin("type", "Any", "Enum[detailed, reduced, generalized]?")
def infer_type(value: Value, detail: str = "detailed") -> PType:
    return type_of(value, detail)


@builtin("assert_type", "Variant[Type, String]", "Any", scope=True)
@builtin("assert_type", "Variant[Type, String]", "Any", scope=True, block=2)
def assert_type(scope: Scope, expected: PType | str, value: Value, block: Block | None = None) -> Value:
    ptype = scope.compilation.parse_type(expected) if isinstance(expected, str) else expected
    if ptype.matches(value):
        return value
    if block is None:
        raise PuppetError(f"assert_type() {describe_mismatch(ptype, value)}")
    return block(ptype, type_of(value))


@builtin("unwrap", "Any", scope=True)
@builtin("unwrap", "Any", scope=True, block="any")
def unwrap(scope: Scope, value: Value, block: Block | None = None) -> Value:
    scope.compilation.secrets.note_sensitive(value)
    plain = value.value if type(value) is Sensitive else value
    return block(plain) if block else plain


@builtin("strftime", "Timespan", "String")
def format_timespan(span: Timespan, template: str) -> str:
    return span.format(template)


@builtin("strftime", "Timestamp", "String", "String?", scope=True)
def format_timestamp(scope: Scope, moment: Timestamp, template: str, timezone: str | None = None) -> str:
    from muster_language.values.calendar import is_local

    if is_local(timezone):
        scope.compilation.inputs.uncacheable("strftime() reads the local time zone")
    return moment.format(template, timezone)


@builtin("strftime", "String", "String?", scope=True)
def format_now(scope: Scope, template: str, timezone: str | None = None) -> str:
    scope.compilation.inputs.uncacheable("strftime() reads the clock")
    return Timestamp(time.time_ns()).format(template, timezone)


@builtin("annotate", "Type[Annotation]", "Any", scope=True)
@builtin("annotate", "Type[Annotation]", "Any", scope=True, block=0)
def annotation(scope: Scope, kind: PType, value: Value, block: Block | None = None) -> Value:
    found = _annotations(scope, value).get(kind.name)
    if found is not None:
        return found
    attributes = _declared(kind, value)
    if attributes is None and block:
        attributes = block()
    return None if attributes is None else _attach(scope, kind, value, attributes)


@builtin("annotate", "Type[Annotation]", "Any", "Variant[Enum[clear], Hash[String, Any]]", scope=True)
def annotate(scope: Scope, kind: PType, value: Value, attributes: Hash | str) -> Value:
    if _declared(kind, value) is not None:
        raise PuppetError(f"The {kind.name} annotation of {value!r} is part of its definition, and can't be changed")
    if isinstance(attributes, str):
        return _annotations(scope, value).pop(kind.name, None)
    return _attach(scope, kind, value, attributes)


@builtin("annotate", "Type[Pcore]", "Any", "Hash[Type[Annotation], Hash[String, Any]]", scope=True)
def annotate_many(scope: Scope, _: PType, value: Value, annotations: Hash) -> Value:
    for kind, attributes in annotations.items():
        if annotation(scope, kind, value) is None:
            _attach(scope, kind, value, attributes)
    return value


def _declared(kind: PType, value: Value) -> Hash | None:
    target = value.resolved() if isinstance(value, PType) else None
    declared: Hash = target.definition.get("annotations", {}) if isinstance(target, ObjectType) else {}
    return declared.get(kind)


def _attach(scope: Scope, kind: PType, value: Value, attributes: Value) -> Value:
    made = _annotations(scope, value)[kind.name] = create(kind, [attributes])
    return made


def _annotations(scope: Scope, value: Value) -> dict[str, ObjectValue]:
    """What this compile has attached to one value. The entry holds the value, so that its id stays its own."""
    key = value if isinstance(value, PType) else id(value)
    if scope.compilation.tracer is not None:
        scope.compilation.tracer.refuse("it calls annotate()")
    attached: dict[str, ObjectValue] = scope.compilation.annotations.setdefault(key, (value, {}))[1]
    return attached
