"""Functions that find targets, keep notes on them, and ask what the fleet knows."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Final, NoReturn

from muster_language.evaluator.scope import Scope
from muster_language.functions import types
from muster_language.functions.builtin import builtin
from muster_language.runbooks.data_types import attributes_for, construct
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.objects import NativeType
from muster_language.runbooks.results import ResultSet
from muster_language.runbooks.targets import EVERY_NODE, INVENTORY_ERROR, ResourceInstance, Target
from muster_language.types import PType
from muster_language.types.rich_data import to_rich_data
from muster_language.types.text import ruby_text, to_text
from muster_language.values import Block, Hash, Value, flatten

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

_RESOURCE: Final = "Variant[Hash, ResourceInstance]"


@builtin("new", "Type", "Any*", scope=True)
@builtin("new", "Type", "Any*", scope=True, block="any")
def new(evaluation: Evaluation, scope: Scope, wanted: PType, *arguments: Value, block: Block | None = None) -> Value:
    kind = wanted.resolved()
    if not isinstance(kind, NativeType) or (len(arguments) == 1 and kind.matches(arguments[0])):
        return types.new(scope, wanted, *arguments, block=block)
    made = construct(kind, list(arguments), evaluation.targets)
    return block(made) if block else made


@builtin("get_targets", "TargetSpec")
def get_targets(evaluation: Evaluation, spec: Value) -> list[Target]:
    return evaluation.targets.resolve(spec)


@builtin("get_target", "TargetSpec")
def get_target(evaluation: Evaluation, spec: Value) -> Target:
    targets = evaluation.targets.resolve(spec)
    if len(targets) != 1:
        raise RunbookError(f"get_target() needs one target, and '{to_text(spec)}' is {len(targets)}", INVENTORY_ERROR)
    return targets[0]


@builtin("facts", "Target")
def facts(_: Evaluation, target: Target) -> Hash:
    return target.facts


@builtin("add_facts", "Target", "Hash")
def add_facts(_: Evaluation, target: Target, more: Hash) -> Target:
    target.add_facts(more)
    return target


@builtin("vars", "Target")
def variables(_: Evaluation, target: Target) -> Hash:
    return target.vars


@builtin("set_var", "Target", "String", "Data")
def set_var(_: Evaluation, target: Target, name: str, value: Value) -> Target:
    target.vars = target.vars | {name: value}
    return target


@builtin("set_feature", "Target", "String", "Boolean?")
def set_feature(_: Evaluation, target: Target, feature: str, present: bool = True) -> Target:
    features = dict.fromkeys([*target.features, feature])
    target.features = [each for each in features if present or each != feature]
    return target


@builtin("set_config", "Target", "Variant[String, Array[String]]", "Any")
def set_config(_: Evaluation, target: Target, path: Value, value: Value) -> Target:
    config = _with_setting(target.config, flatten([path or []]), value)
    if type(config) is not dict:
        raise RunbookError.invalid("set_config() needs a key, or a hash for the whole configuration")
    target.config = config
    return target


def _with_setting(config: Value, path: list[str], value: Value) -> Value:
    if not path:
        return value
    table = config if type(config) is dict else {}
    return table | {path[0]: _with_setting(table.get(path[0]), path[1:], value)}


@builtin("add_to_group", "TargetSpec", "String[1]")
def add_to_group(_: Evaluation, spec: Value, group: str) -> None:
    if group != EVERY_NODE:
        raise RunbookError(f"add_to_group(): there is no group {group}. A fleet has only `all`", INVENTORY_ERROR)


@builtin("remove_from_group", "TargetSpec", "String[1]")
def remove_from_group(_: Evaluation, spec: Value, group: str) -> NoReturn:
    raise RunbookError("remove_from_group(): a fleet's only group is `all`, which no target can leave", INVENTORY_ERROR)


@builtin("resource", "Target", "Variant[Type[Resource], String[1]]", "String[1]")
def resource(_: Evaluation, target: Target, kind: Value, title: str) -> ResourceInstance | None:
    return target.resources.get(f"{to_text(kind).capitalize()}[{title}]")


@builtin("set_resources", "Target", f"Variant[{_RESOURCE}, Array[{_RESOURCE}]]")
def set_resources(evaluation: Evaluation, target: Target, given: Value) -> list[ResourceInstance]:
    """One that the target has already takes the new states, and keeps its earlier events."""
    kept = []
    for each in flatten([given]):
        new = _instance(evaluation, target, each) if type(each) is dict else each
        if new.target is not target:
            raise RunbookError.invalid(f"{new} belongs to {new.target}, so it can't be set on {target}")
        known = target.resources.get(new.reference, new)
        if known is not new:
            known.state, known.desired_state, known.events = new.state, new.desired_state, known.events + new.events
        target.resources = target.resources | {known.reference: known}
        kept.append(known)
    return kept


def _instance(evaluation: Evaluation, target: Target, given: Hash) -> ResourceInstance:
    """The hash may also come from `get_resources`, or from a report."""
    attributes = {key: given.get(key) for key in ("title", "desired_state", "events")} | {
        "target": get_target(evaluation, given.get("target", target)),
        "type": given.get("type") or given.get("resource_type"),
        "state": given.get("state") or given.get("parameters"),
    }
    return ResourceInstance(attributes_for(ResourceInstance, [attributes]))


@builtin("puppetdb_query", "Variant[String, Array[Data]]")
def puppetdb_query(evaluation: Evaluation, query: Value) -> list[Value]:
    return evaluation.journal.query(query if type(query) is str else json.dumps(to_rich_data(query)))


@builtin("puppetdb_fact", "Array[String]")
def puppetdb_fact(evaluation: Evaluation, names: list[str]) -> Hash:
    return {name: node.facts for name, node in evaluation.journal.known_nodes(names).items() if node.facts}


@builtin("puppetdb_command", "Any*")
def puppetdb_command(_: Evaluation, *arguments: Value) -> NoReturn:
    raise RunbookError.unsupported("puppetdb_command", "the fleet's inventory is written only by its nodes")


@builtin("run_container", "Any*")
def run_container(_: Evaluation, *arguments: Value) -> NoReturn:
    raise RunbookError.unsupported("run_container", "it would run on a worker. Use run_command() on a node")


@builtin("resolve_references", "Data")
def resolve_references(evaluation: Evaluation, data: Value) -> Value:
    if type(data) is dict and "_plugin" in data:
        raise RunbookError.unsupported("resolve_references", "muster has none of Bolt's plugins. Use lookup()")
    for item in data.values() if type(data) is dict else data if type(data) is list else ():
        resolve_references(evaluation, item)
    return data


@builtin("aggregate::targets", "ResultSet")
@builtin("aggregate::nodes", "ResultSet")
def names_by_value(_: Evaluation, results: ResultSet) -> Hash:
    """For each key of the results, the targets that gave each value."""
    groups: dict[str, dict[str, list[str]]] = {}
    for result in results.results:
        for key, value in result.value.items():
            groups.setdefault(key, {}).setdefault(ruby_text(value), []).append(result.target.name)
    return groups


@builtin("aggregate::count", "ResultSet")
def count_by_value(evaluation: Evaluation, results: ResultSet) -> Hash:
    groups = names_by_value(evaluation, results)
    return {key: {value: len(names) for value, names in group.items()} for key, group in groups.items()}
