"""The evaluator's state while it runs a runbook's own code, or one of its apply blocks for one node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import update_wrapper
from typing import TYPE_CHECKING, Final, TypeVar, cast

from muster_language import providers
from muster_language.code.inputs import Inputs
from muster_language.code.node import Node
from muster_language.code.probes import Probe, Probes
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.scope import RESERVED, Function, Scope
from muster_language.evaluator.site import Site
from muster_language.evaluator.type_names import TypeNames
from muster_language.hiera.config import Config
from muster_language.runbooks.data_types import TYPES
from muster_language.runbooks.functions.index import runbook_function
from muster_language.types import PType
from muster_language.values import MISSING, Block, Value

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

T = TypeVar("T")

_READING_THE_WORLD: Final = frozenset(
    {"new", "convert_to", "strftime", "generate", "file", "binary_file", "find_file", "template", "inline_template"}
    | {"file::read", "file::exists", "file::readable", "dir::children", "system::env"}
)
"""The built-ins that may read the clock, chance or a file outside the code. So may any function in Ruby or Python."""


class _CountedProbes(Probes):
    """Counts the reads of anything but the code, which another worker, or a later time, could answer otherwise."""

    reads = 0

    def log(self, probe: Probe, answer: str) -> None:
        self.reads += 1
        super().log(probe, answer)


class RunbookInputs(Inputs):
    """The door for a runbook's own code. Hiera finds `plan_hierarchy` behind it, where a file has one."""

    def count_reads(self) -> None:
        self.probes = self.counted = _CountedProbes()
        self.probes.reuses_looks = False

    def uncacheable(self, reason: str) -> None:
        self.counted.reads += 1

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        found = super().parsed(path, parse)
        if isinstance(found, Config) and found.plan_levels is not None:
            return cast(T, replace(found, levels=found.plan_levels))
        return found


class _RunbookTypeNames(TypeNames):
    def _resolve(self, name: str) -> PType | None:
        return TYPES.get(name) or super()._resolve(name)


class ApplyCompilation(Compilation):
    """A compile that has runbooks' data types and none of the site's manifests."""

    in_apply = True

    def __init__(self, evaluation: Evaluation, inputs: Inputs, node: Node) -> None:
        super().__init__(evaluation.environment, inputs, node, True, providers)
        self.evaluation = evaluation
        self.types = _RunbookTypeNames(self)
        self.session_site = Site([], self.settings)

    def function(self, name: str) -> Function | None:
        name = name.removeprefix("::")
        if name not in self.functions:
            found = runbook_function(name, self.evaluation, in_apply=self.in_apply) or super().function(name)
            if found is None:
                return None
            self.functions[name] = self._adopted(name, found)
        return self.functions[name]

    def _adopted(self, name: str, function: Function) -> Function:
        return function


class RunbookCompilation(ApplyCompilation):
    """The state of a runbook's own code, which has no node and makes no catalog."""

    in_apply = False

    def __init__(self, evaluation: Evaluation, inputs: RunbookInputs) -> None:
        inputs.count_reads()
        super().__init__(evaluation, inputs, Node(""))
        self._counted = inputs.counted
        self.top.unusual = None
        for name in (*RESERVED, "name", "title"):
            self.top.variables.pop(name, None)

    def _say(self, level: str, text: str) -> None:
        self.evaluation.journal.say(level, text)

    def warn_or_fail(self, text: str, place: Place | None) -> None:
        if text.startswith("Unknown variable"):
            raise PuppetError(text, place)
        super().warn_or_fail(text, place)

    def _adopted(self, name: str, function: Function) -> Function:
        """The journal keeps the result of each call that reads the world, and a replay takes it from there."""
        is_foreign = not hasattr(function, "result_type") and not hasattr(function, "is_builtin")
        if not is_foreign and name not in _READING_THE_WORLD:
            return function
        journal = self.evaluation.journal

        def call(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
            number, value = journal.begin_call(name)
            if value is MISSING:
                position, reads = journal.position, self._counted.reads
                value = function(scope, arguments, block)
                # One that made requests itself must make them again, so it can't be skipped.
                if self._counted.reads != reads and journal.position == position:
                    journal.remember(number, name, value)
            return value

        return update_wrapper(call, function)
