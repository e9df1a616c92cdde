"""Turns a function's call into a step for some targets, and the step's values into results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from muster_language.errors import PuppetError
from muster_language.runbooks.objects import checked
from muster_language.runbooks.results import Result, ResultSet
from muster_language.runbooks.targets import USUAL_FEATURES, Target
from muster_language.values import Hash, Sensitive, Value, truthy
from muster_model.actions import Action, PluginAction, Task, encode_action
from muster_model.errors import Refused
from muster_model.runbooks import Act

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation


@contextmanager
def as_code_errors() -> Iterator[None]:
    """For the model's refusals, which here are mistakes in the runbook."""
    try:
        yield
    except Refused as error:
        raise PuppetError(str(error)) from None


def _for_features(action: Action, features: list[str]) -> Action:
    """The agent chooses a task's implementation, and knows nothing of the features that a runbook has set or unset."""
    if not isinstance(action, Task):
        return action
    added, removed = set(features).difference(USUAL_FEATURES), set(USUAL_FEATURES).difference(features)
    implementations = tuple(
        replace(each, requirements=tuple(feature for feature in each.requirements if feature not in added))
        for each in action.implementations
        if removed.isdisjoint(each.requirements)
    )
    return replace(action, implementations=implementations)


@dataclass(frozen=True)
class StepCall:
    """One call of a function that acts on targets. `options` are its last argument."""

    evaluation: Evaluation
    function: str
    verb: str
    """The `action` of its results."""
    subject: str | None
    description: str | None
    options: Hash

    def option(self, name: str, type_text: str) -> Value:
        return checked(self.options.get(name), f"Optional[{type_text}]", f"{self.function}(): {name}")

    @property
    def title(self) -> str:
        return self.evaluation.journal.shown(self.description or f"{self.verb} {self.subject or ''}".strip())[:500]

    def on_all(self, targets: list[Target], action: Action, wait: float | None = None) -> ResultSet:
        values = self.perform(dict.fromkeys(targets, action), wait)
        return self.conclude([self.result(target, values[target]) for target in targets])

    def perform(self, actions: Mapping[Target, Action], wait: float | None = None) -> dict[Target, Hash]:
        if not actions:
            return {}
        by_node = self._by_node(actions)
        first = next(iter(by_node.values()))
        step = Act(
            title=self.title,
            nodes=list(by_node),
            timeout=self.option("_timeout", "Integer[1]"),
            wait=wait,
            action=first,
            per_node={node: action for node, action in by_node.items() if action is not first},
        )
        values = self.evaluation.scheduler.perform(step)
        return {target: values[target.node] for target in actions}

    def _by_node(self, actions: Mapping[Target, Action]) -> dict[str, Action]:
        run_as = self.option("_run_as", "String[1]") or self.evaluation.scheduler.current.call.run_as
        prepared: dict[object, Action] = {}
        by_node: dict[str, Action] = {}
        for target, action in actions.items():
            user = run_as or target.run_as
            variant = (id(action), user, *target.features)
            if variant not in prepared:
                prepared[variant] = self._prepared(_for_features(action, target.features), user)
            if target.node in by_node:
                raise PuppetError(f"{self.function}() has two targets that are both the node {target.node}")
            by_node[target.node] = prepared[variant]
        return by_node

    def _prepared(self, action: Action, run_as: str | None) -> Action:
        with as_code_errors():
            content = encode_action(action)
        if isinstance(action, PluginAction):
            return replace(action, run_as=run_as)
        secrets = self.evaluation.journal.secrets_in(msgspec.json.decode(content))
        return replace(action, run_as=run_as, secrets=tuple(secrets))

    def result(self, target: Target, value: dict[str, Any]) -> Result:
        hidden = {"_sensitive": Sensitive(value["_sensitive"])} if "_sensitive" in value else {}
        return Result(target, value | hidden, self.verb, self.subject)

    def conclude(self, results: list[Result]) -> ResultSet:
        found = ResultSet(results)
        if not found.ok and not truthy(self.options.get("_catch_errors")):
            raise found.failure(self.function, self.subject and self.evaluation.journal.shown(self.subject))
        return found
