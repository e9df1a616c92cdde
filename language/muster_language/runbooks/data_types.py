"""The names of the data types that only runbooks have, and how `new` makes their values."""

from functools import cache
from typing import Final

from muster_language.errors import PuppetError
from muster_language.runbooks.futures import Future
from muster_language.runbooks.objects import NativeType, as_data
from muster_language.runbooks.results import ApplyResult, ContainerResult, Result, ResultSet
from muster_language.runbooks.targets import ResourceInstance, Target, Targets
from muster_language.types import AliasType, PType, core_type, describe_mismatch
from muster_language.types.parser import parse_type
from muster_language.values import Hash, Value

_CLASSES: Final = (Target, Result, ApplyResult, ResultSet, ResourceInstance, ContainerResult, Future)
_TARGET_SPEC: Final = AliasType("Boltlib::TargetSpec")
_PLAN_RESULT: Final = AliasType("Boltlib::PlanResult")
TYPES: Final[dict[str, PType]] = {
    **{each.type.name.lower(): each.type for each in _CLASSES},
    **dict.fromkeys(("targetspec", "boltlib::targetspec"), _TARGET_SPEC),
    **dict.fromkeys(("planresult", "boltlib::planresult"), _PLAN_RESULT),
}


@cache
def runbook_type(text: str) -> PType:
    return parse_type(text, lambda name: TYPES.get(name.lower()) or core_type(name))


_TARGET_SPEC.resolve(runbook_type("Variant[String[1], Target, Array[TargetSpec]]"))
_PLAN_RESULT.resolve(
    runbook_type(
        """Variant[Boolean, Numeric, String, Undef, Error, Result, ApplyResult, ResultSet, Target, ResourceInstance,
        ContainerResult, Future, Array[PlanResult], Hash[String, PlanResult]]"""
    )
)

_NAME: Final = "Optional[String[1]]"
_TABLE: Final = "Optional[Hash[String[1], Data]]"
_ATTRIBUTES: Final[dict[type, dict[str, str]]] = {
    Target: {
        **dict.fromkeys(("uri", "name", "safe_name"), _NAME),
        "target_alias": "Optional[Variant[String[1], Array[String[1]]]]",
        **dict.fromkeys(("config", "vars", "facts"), _TABLE),
        "features": "Optional[Array[String[1]]]",
        "plugin_hooks": _TABLE,
    },
    Result: {"target": "Target", "value": "Hash[String[1], Any]"},
    ApplyResult: {"report": _TABLE, "target": "Target", "error": "Optional[Error]", "catalog": "Optional[Hash]"},
    ResultSet: {"results": "Array[Variant[Result, ApplyResult]]"},
    ResourceInstance: {
        "target": "Target",
        "type": "Variant[String[1], Type[Resource]]",
        "title": "String[1]",
        **dict.fromkeys(("state", "desired_state"), _TABLE),
        "events": "Optional[Array[Hash[String[1], Data]]]",
    },
}
"""What `new` takes, by name or in this order."""


def construct(wanted: NativeType, arguments: list[Value], targets: Targets) -> Value:
    kind = wanted.implementation
    given = attributes_for(kind, arguments)
    if kind is Target:
        return targets.define(given)
    if kind is Result:
        return Result(given["target"], given["value"])
    if kind is ApplyResult:
        value = {"report": given.get("report"), "_error": as_data(given.get("error"))}
        return ApplyResult(given["target"], {key: item for key, item in value.items() if item}, given.get("catalog"))
    return ResultSet(given["results"]) if kind is ResultSet else ResourceInstance(given)


def attributes_for(kind: type, arguments: list[Value]) -> Hash:
    name, types = kind.__name__, _ATTRIBUTES.get(kind)
    if types is None:
        raise PuppetError(f"There is no way to make a new {name}")
    by_name = len(arguments) == 1 and type(arguments[0]) is dict
    given: Hash = arguments[0] if by_name else dict(zip(types, arguments, strict=False))
    if len(arguments) > len(types) or not given.keys() <= types.keys():
        raise PuppetError(f"A new {name} takes only {', '.join(types)}")
    for attribute, text in types.items():
        if not runbook_type(text).matches(given.get(attribute)):
            raise PuppetError(f"{name}: '{attribute}' {describe_mismatch(runbook_type(text), given.get(attribute))}")
    return given
