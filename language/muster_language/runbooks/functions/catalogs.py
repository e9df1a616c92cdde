"""Apply blocks, and the functions that read a target's facts and resources with the environment's plugins."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Final

from muster_language.code.node import Node
from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.functions.actions import OPTIONS
from muster_language.runbooks.results import ApplyResult, Result, ResultSet
from muster_language.runbooks.steps import StepCall
from muster_language.runbooks.syntax import Manifest
from muster_language.runbooks.targets import Target
from muster_language.types.text import to_text
from muster_language.values import Hash, Value, flatten, truthy
from muster_model.actions import ActionFile, Apply, Inspect
from muster_model.catalog import ref_of
from muster_model.runbooks import KnownNode

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

_RESOURCE: Final = re.compile(r"\w+(\[.+\])?")
_UNTOUCHED: Final = {
    **dict.fromkeys(("failed", "changed", "out_of_sync", "skipped", "corrective_change", "failed_to_restart"), False),
    "change_count": 0,
    "out_of_sync_count": 0,
    "events": [],
}


def _plugin_fields(step: StepCall) -> dict[str, Any]:
    """Those of a `PluginAction`."""
    settings = step.evaluation.environment.settings
    modules = flatten([step.option("_required_modules", "Variant[String, Array[String]]") or []])
    plugins = step.evaluation.code.plugins()
    wanted = {path: entry for path, entry in plugins.items() if not modules or path.partition("/")[0] in modules}
    return {
        "environment": settings.environment,
        "puppet": settings.puppet,
        "plugins": tuple(ActionFile(f"modules/{path}", entry.digest) for path, entry in wanted.items()),
        "executables": tuple(f"modules/{path}" for path, entry in wanted.items() if entry.executable),
    }


@builtin("apply_prep", "TargetSpec", OPTIONS)
def apply_prep(evaluation: Evaluation, targets: Value, options: Hash | None = None) -> ResultSet:
    """Every node has an agent already, so this only gathers facts."""
    step = StepCall(evaluation, "apply_prep", "task", None, "gather facts", options or {})
    results = step.on_all(evaluation.targets.resolve(targets), Inspect(**_plugin_fields(step)))
    for result in results.ok_set().results:
        result.target.add_facts(result.value)
    return results


@builtin("get_resources", "TargetSpec", "Variant[String, Type[Resource], Array[Variant[String, Type[Resource]]]]")
def get_resources(evaluation: Evaluation, targets: Value, resources: Value) -> ResultSet:
    names = [re.sub(r"\['(.*)'\]\Z", r"[\1]", to_text(each)) for each in flatten([resources])]
    for name in names:
        if not _RESOURCE.fullmatch(name):
            raise RunbookError(f"{name} is neither a resource type nor a reference", "bolt/get-resources")
    step = StepCall(evaluation, "get_resources", "task", None, "gather resources", {})
    return step.on_all(evaluation.targets.resolve(targets), Inspect(resources=tuple(names), **_plugin_fields(step)))


@builtin("apply", "TargetSpec", "Any", scope=True)
@builtin("apply", "TargetSpec", "Hash[String, Data]", "Any", scope=True)
def apply(evaluation: Evaluation, scope: Scope, spec: Value, *rest: Value) -> ResultSet:
    """A target whose catalog doesn't compile fails alone."""
    manifest, options = rest[-1], rest[0] if rest[1:] else {}
    if not isinstance(manifest, Manifest):
        raise PuppetError("apply() needs a block of resources after it")
    step = StepCall(evaluation, "apply", "apply", "catalog", to_text(options.get("_description")), options)
    targets = evaluation.targets.resolve(spec)
    known = evaluation.journal.known_nodes([target.node for target in targets]) if targets else {}
    block = _Block(step, manifest, scope)
    actions: dict[Target, Apply] = {}
    results: dict[Target, Result] = {}
    for target in targets:
        try:
            actions[target] = block.action_for(target, known.get(target.node) or KnownNode({}, {}))
        except PuppetError as error:
            failure = RunbookError(f"The apply block does not compile for {target}: {error}", "bolt/apply-error")
            results[target] = ApplyResult(target, {"_error": failure.as_data()})
    for target, value in step.perform(actions).items():
        results[target] = ApplyResult(target, _with_every_resource(value, actions[target]), actions[target].catalog)
    found = ResultSet([results[target] for target in targets])
    if not found.ok and not truthy(options.get("_catch_errors")):
        causes = "\n".join(result.value["_error"]["msg"] for result in found.error_set().results)
        raise RunbookError(causes, "bolt/apply-failure", found.failure("apply", "catalog").details)
    return found


class _Block:
    """An apply block, with the variables that are in sight of it."""

    def __init__(self, step: StepCall, manifest: Manifest, scope: Scope) -> None:
        self._evaluation = step.evaluation
        self._manifest = manifest
        self._variables = {name: scope.declared(name) for name in scope.local_names()}
        self._secrets = step.evaluation.journal.secrets_in(self._variables)
        self._fields: dict[str, Any] = _plugin_fields(step) | {"noop": truthy(step.options.get("_noop"))}

    def action_for(self, target: Target, known: KnownNode) -> Apply:
        journal = self._evaluation.journal
        node = Node(target.node, known.facts | target.facts | {"bolt": True}, known.extensions)
        secrets = [*self._secrets, *journal.secrets_in(target.vars)]
        compiled = self._evaluation.compile(self._manifest, node, target.vars | self._variables, secrets)
        for level, text in compiled.messages:
            journal.say(level, f"{target}: {text}")
        catalog = dict(compiled.catalog)
        self._evaluation.compilation.secrets.update(sorted(compiled.secrets))
        return Apply(catalog, compiled.sources, secrets=tuple(journal.secrets_in(catalog)), **self._fields)


def _with_every_resource(value: Hash, action: Apply) -> Hash:
    """A node reports only the resources to which something happened, and Puppet's report has them all."""
    if "report" not in value:
        return value
    untouched = {
        ref_of(each): {"resource": ref_of(each), "resource_type": each["type"], "title": each["title"], **_UNTOUCHED}
        for each in action.catalog["resources"]
        if each["kind"] == "compilable_type" and each["type"] != "Stage"
    }
    return value | {"report": value["report"] | {"resource_statuses": untouched | value["report"]["resource_statuses"]}}
