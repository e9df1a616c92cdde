"""One evaluation of a runbook, from its parameters to its result."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from muster_language.code.inputs import Inputs
from muster_language.code.memo import MemoCache
from muster_language.code.node import Node
from muster_language.compiler import Environment, as_puppet_errors, finished
from muster_language.errors import PuppetError, RubyKilledError
from muster_language.evaluator.outcome import Compiled
from muster_language.evaluator.scope import RESERVED
from muster_language.evaluator.site import Site
from muster_language.evaluator.units import Unit
from muster_language.runbooks.calls import call_runbook, starting_arguments
from muster_language.runbooks.compilation import ApplyCompilation, RunbookCompilation, RunbookInputs
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.futures import Call, Scheduler
from muster_language.runbooks.journal import Ask, Journal
from muster_language.runbooks.library import RunbookLibrary
from muster_language.runbooks.objects import as_data
from muster_language.runbooks.syntax import Manifest
from muster_language.runbooks.targets import Targets
from muster_language.values import Hash, Value
from muster_model.runbooks import Finish, Invocation, Remember, RunbookInfo
from muster_model.snapshot import Entry
from muster_model.tasks import TaskLibrary


class ShippedCode(NamedTuple):
    """The files that a runbook can have nodes fetch."""

    files: Mapping[str, Entry]
    """All of the snapshot's, by path."""
    plugins: Callable[[], Mapping[str, Entry]]
    """By a path that starts with the module's name."""


def describe_runbooks(environment: Environment) -> list[RunbookInfo]:
    with environment.session(Node("")) as session:
        compilation = session.scope.compilation
        return RunbookLibrary(compilation.inputs, compilation.layout).describe()


class Evaluation:
    """What the functions of one runbook share."""

    def __init__(
        self,
        environment: Environment,
        code: ShippedCode,
        invocation: Invocation,
        ask: Ask,
        remembered: Mapping[int, Remember],
    ) -> None:
        self.environment = environment
        self.code = code
        self.invocation = invocation
        tree, parsed = environment.tree, environment.memory.parsed
        self._apply_memories: dict[Unit, MemoCache] = defaultdict(lambda: MemoCache(tree, parsed))
        """One for each block, since a block may have definitions of its own."""
        inputs = RunbookInputs(tree, MemoCache(tree, parsed), {}, None, environment.settings.environment)
        self.journal = Journal(ask, remembered, inputs.secrets)
        self.compilation = RunbookCompilation(self, inputs)
        self.scheduler = Scheduler(self.journal, self.compilation)
        self.targets = Targets(self.journal.find_nodes)
        self.runbooks = RunbookLibrary(inputs, self.compilation.layout)
        self.downloads: dict[str, bytes] = {}
        """What it has downloaded, by the path that the starter's client gives it."""

    @cached_property
    def tasks(self) -> TaskLibrary:
        layout = self.compilation.layout
        modules = {name: str(layout.module(name)) for name in layout.module_names()}
        digests = {path: entry.digest for path, entry in self.code.files.items()}
        return TaskLibrary(modules, digests, lambda path: self.environment.tree.read(path) or b"")

    def run(self) -> None:
        """Its last request is `Finish`, which comes when the blocks in the background have ended too."""
        try:
            with as_puppet_errors(self.compilation):
                result = self._run_to_the_end()
            outcome = Finish(True, as_data(result))
        except RubyKilledError:
            raise
        except PuppetError as error:
            outcome = Finish(False, as_data(_error_data(error)))
        finally:
            self.compilation.close()
        self.journal.ask(outcome)

    def _run_to_the_end(self) -> Value:
        runbook = self.runbooks.find(self.invocation.name)
        arguments = starting_arguments(self.compilation, runbook, self.invocation)
        main = self.scheduler.spawn(partial(call_runbook, self, runbook, arguments), Call())
        self.scheduler.run()
        for future in self.scheduler.unheeded_failures():
            if future is not main and future.error:
                self.journal.say("warning", f"{future} failed, and nothing waited for it: {future.error.message}")
        if main.error:
            raise main.error
        return main.value

    def compile(self, manifest: Manifest, node: Node, variables: Hash, secrets: list[str]) -> Compiled:
        """The catalog of an apply block. A fact hides a variable of the same name."""
        tree, settings = self.environment.tree, self.environment.settings
        inputs = Inputs(tree, self._apply_memories[manifest.unit], node.facts, self.journal, settings.environment)
        compilation = ApplyCompilation(self, inputs, node)
        inputs.secrets.update(secrets)
        hidden = RESERVED.union(node.facts)
        compilation.top.variables.update({name: value for name, value in variables.items() if name not in hidden})
        compilation.top.variables.update(manifest.variables)
        try:
            with as_puppet_errors(compilation):
                compilation.session_site = Site([manifest.unit], settings)
                return finished(compilation)
        finally:
            compilation.close()


def _error_data(error: PuppetError) -> Hash:
    place = error.place
    where = {"file": place.source.path, "line": place.line, "column": place.column} if place else {}
    if not isinstance(error, RunbookError):
        error = RunbookError(str(error), "bolt/pal-error")
    return error.as_data() | {
        "msg": error.message,
        "details": error.details | ({} if "file" in error.details else where),
    }
