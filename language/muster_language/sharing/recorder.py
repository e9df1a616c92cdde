"""Records a compile as it runs: its steps, and what each of them read and changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Final, TypeVar

from muster_language.catalog.resource import Resource
from muster_language.code.probes import Answered, Probe
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.documents import Documents
from muster_language.evaluator.jumps import Jump
from muster_language.evaluator.outcome import written_out
from muster_language.evaluator.phases import build_catalog
from muster_language.evaluator.scope import Code, Scope
from muster_language.ruby.conversation import Conversation
from muster_language.sharing.mutations import Mutations
from muster_language.sharing.outline import Outline
from muster_language.sharing.secrets import WatchedSecrets
from muster_language.sharing.steps import Binding, DivergedError, Effect, History, Note, ScopeState, Statement, Step
from muster_language.sharing.trace import (
    ANY_HIERA_KEY,
    ANY_SECRET,
    CODE_KINDS,
    FACT_NAME,
    HIERA_KEY,
    MATCH,
    NAME,
    ROOT_SEEN,
    RUBY_FILE,
    Loaded,
    Trace,
    listed,
)
from muster_language.values import Value
from muster_model.reads import ODD_NAMES

T = TypeVar("T")
MOST_STEPS: Final = 100_000


class Recorder:
    """The tracer of a compile that runs in full. What that gives is what a plain compile would."""

    def __init__(self, compilation: Compilation, secrets: WatchedSecrets) -> None:
        self._compilation = compilation
        self._inputs = compilation.inputs
        self._secrets = secrets
        self.trace = Trace(compilation.node)
        self.refusal: str | None = None
        """Why the trace must not be replayed."""
        self.step: Step = self.trace.root
        self.time = 0
        self._running = self._top = self._history(compilation.top)
        self._names = compilation.catalog.named = _WatchedNames(self, compilation.catalog.named)
        self._asked: dict[Answered, None] = {}
        self._always_asked: set[Probe] = set()
        """By steps that every replay skips."""
        self._unsteady_reads = 0
        self._mutated: set[int] = set()
        self._conversation: Conversation | None = None

    def record(self) -> Documents:
        compilation, secrets, trace = self._compilation, self._secrets, self.trace
        compilation.tracer, secrets.on_note, secrets.on_search = self, self._noted, self._searched
        try:
            with self._inputs.probes.traced() as self._asked:
                self._tick()
                build_catalog(compilation)
                trace.root.end = self._tick()
        finally:
            compilation.tracer = secrets.on_note = secrets.on_search = None
        self._inputs.add_reads(trace.reads_without(frozenset()))
        compilation.catalog.named = dict(self._names)
        documents = written_out(compilation)
        try:
            self._check()
            self._complete(documents)
        except DivergedError as divergence:
            self.refusal = str(divergence)
        return documents

    def _check(self) -> None:
        compilation = self._compilation
        if self.refusal:
            raise DivergedError(self.refusal)
        if "each" in compilation.own_functions or "each" in compilation.site.functions:
            raise DivergedError("it has its own each()")
        if "ruby" in vars(compilation) and (compilation.ruby.binary_strings or compilation.ruby.has_large_integers):
            raise DivergedError("it has binary strings or very large integers")

    def _complete(self, documents: Documents) -> None:
        compilation, trace = self._compilation, self.trace
        trace.top, trace.node_scope, trace.node_match = compilation.top, compilation.node_scope, compilation.node_match
        lasting = dict.fromkeys([compilation.node_scope, *compilation.class_scopes.values()])
        trace.lasting = [trace.histories[scope] for scope in lasting]
        for history in trace.histories.values():
            history.variables = history.scope.variables = dict(history.scope.variables)
        trace.index(compilation.environment, self._inputs)
        trace.outline = Outline(compilation, documents, trace, self._names.times)
        trace.mutations = Mutations(trace, self._mutated, self._inputs.all_facts)
        if not trace.has_steady_hiera:
            trace.varying.update(trace.readers.get(ANY_HIERA_KEY, ()))
        for key in trace.kept_keys:
            if len(readers := trace.readers.get((HIERA_KEY, key), ())) > 1:
                trace.varying.update(readers)
        if "ruby" in vars(compilation) and "conversation" in vars(compilation.ruby):
            self._conversation = compilation.ruby.conversation
            self._conversation.confirms_all = True

    def finish(self) -> None:
        """For when the compile has ended, and a second fork of Ruby has repeated its calls."""
        trace = self.trace
        if self._conversation is not None:
            if not self._conversation.process.memo.is_trusted:
                self.refuse("Ruby keeps state that we cannot see")
            for path in self._conversation.doubted:
                trace.varying.update(trace.readers.get((RUBY_FILE, path), ()))
        if not all(isinstance(step, Statement) for step in trace.varying):
            self.refuse("what must run for each node is not a statement")

    def read(self, kind: str, subject: Any) -> None:
        readers = self.trace.readers[kind, subject]
        if not readers or readers[-1] is not self.step:
            readers.append(self.step)

    def _tick(self) -> int:
        """Puts down to the current step all that has happened since the last tick."""
        self.time = time = self.time + 1
        inputs, step, trace = self._inputs, self.step, self.trace
        # Each step must make a backend's reads for itself, since a replay may run any of them alone.
        inputs.probes.era += 1
        if taken := inputs.take_reads():
            reads = listed(taken)
            step.reads += tuple(reads)
            for read in reads:
                trace.readers[read].append(step)
        if self._asked:
            self._note_probes(time - 1)
        if inputs.unsteady_reads != self._unsteady_reads:
            self._unsteady_reads = inputs.unsteady_reads
            trace.varying.add(step)
        _note_state(self._running, time)
        _note_state(self._top, time)
        class_scopes = self._compilation.class_scopes
        if len(class_scopes) > len(trace.class_scopes):
            trace.class_scopes.append(next(reversed(class_scopes.items())))
            trace.class_times.append(time)
        return time

    def _note_probes(self, time: int) -> None:
        for probe, answer in self._asked:
            if probe.runs_code:
                self.trace.varying.add(self.step)
            elif probe not in self._always_asked:
                self.trace.notes.append(Note(time, "look", (probe.kind, probe.subject, answer)))
                if not isinstance(self.step, Statement):
                    self._always_asked.add(probe)
        self._asked.clear()

    def _history(self, scope: Scope) -> History:
        history = self.trace.histories.get(scope)
        if history is None:
            history = self.trace.histories[scope] = History(scope)
            scope.variables = _WatchedVariables(self, scope.variables, history.readers)
            history.times.append(self.time)
            history.states.append(ScopeState(len(scope.variables), scope.matches, scope.unusual))
        return history

    def _run(self, step: Statement, history: History, code: Code) -> None:
        compilation, outer, running = self._compilation, self.step, self._running
        step.start = self._tick()
        step.scope, step.depth, step.place, step.jump = history.scope, compilation.depth, compilation.place, None
        self.trace.steps.append(step)
        self.step, self._running = step, history
        try:
            code(history.scope)
        except Jump as jump:
            step.jump = type(jump)
            raise
        except Exception:
            self.refuse("it goes on after an error")
            raise
        finally:
            step.end = self._tick()
            self.step, self._running = outer, running

    def run(self, statements: Sequence[Code], scope: Scope) -> None:
        if len(self.trace.steps) > MOST_STEPS:
            self.refuse(f"it has more than {MOST_STEPS:,} steps")
            for code in statements:
                code(scope)
            return
        history = self._history(scope)
        for code in statements:
            step = Statement(self.step, 0)
            step.code = code
            self._run(step, history, code)

    def bind(self, bind: Callable[[Scope, Resource], None], scope: Scope, resource: Resource) -> None:
        step = self.trace.bindings[resource] = Binding(self.step, 0)
        step.bind, step.resource, step.before = bind, resource, resource.parameters.copy()
        self._run(step, self._history(scope), lambda scope: bind(scope, resource))
        step.after = resource.parameters.copy()

    def effect(self, key: tuple[Any, ...], perform: Callable[[], T]) -> T:
        if self.refusal:
            return perform()
        outer = self.step
        self.step = effect = Effect(outer, self._tick())
        effect.key = key
        self.trace.steps.append(effect)
        self.trace.effects.append(effect)
        try:
            effect.result = result = perform()
        except Exception:
            self.refuse("it goes on after an error")
            raise
        finally:
            effect.end = self._tick()
            self.step = outer
        return result

    def title_of(self, resource: Resource) -> str:
        self.read(NAME, resource.ref)
        return resource.title

    def logged(self, level: str, text: str, once: Hashable) -> None:
        self.trace.notes.append(Note(self.time, "log", (level, text, once)))

    def _noted(self, method: str, arguments: tuple[Any, ...]) -> None:
        self.trace.notes.append(Note(self.time, method, arguments))
        if self.trace.secrets_from is None and method == "note":
            self.trace.secrets_from = self.time

    def _searched(self, text: bytes | None) -> None:
        if text is None:
            self.read(*ANY_SECRET)
        else:
            self.trace.searches.setdefault(text, []).append((self.time, self.step))

    def captured(self, match: Any) -> None:
        self.read(MATCH, id(match))

    def has_fact(self, name: str) -> None:
        self.read(FACT_NAME, (name,))
        if "_" in name or not name.isidentifier():
            self.read(FACT_NAME, (ODD_NAMES,))

    def saw_root(self) -> None:
        self.read(*ROOT_SEEN)

    def looked_up(self, key: str) -> None:
        self.read(HIERA_KEY, key)
        self.read(*ANY_HIERA_KEY)

    def keeps_answer(self, key: str | None) -> None:
        if key is None:
            self.trace.has_steady_hiera = False
        else:
            self.trace.kept_keys.add(key)

    def expected_keys(self) -> list[str]:
        return []

    def loaded(self, kind: str, name: str | None, value: Value = None) -> None:
        is_again = (kind, name) in self.trace.loaded
        if kind not in CODE_KINDS and is_again:
            self.trace.has_steady_hiera = False
        if kind in CODE_KINDS:
            self.trace.reads_of_code.update(self.step.reads)
            if taken := self._inputs.take_reads():
                self.trace.reads_of_code.update(listed(taken))
                self._inputs.add_reads(taken)
        if not is_again:
            self.trace.loaded[kind, name] = Loaded(self.time, value)
            self.step.loaded += ((kind, name),)

    def called(self, path: str) -> None:
        self.read(RUBY_FILE, path)

    def mutates(self, container: Value) -> None:
        self._mutated.add(id(container))

    def varies(self, state: Hashable = None) -> None:
        self.trace.varying.add(self.step)
        self.trace.states.setdefault(state, self.time)

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or reason


def _note_state(history: History, time: int) -> None:
    scope = history.scope
    count, matches, unusual = history.states[-1]
    if count != len(scope.variables) or matches is not scope.matches or unusual is not scope.unusual:
        history.times.append(time)
        history.states.append(ScopeState(len(scope.variables), scope.matches, scope.unusual))


class _WatchedVariables(dict[str, Value]):
    """A scope's variables. A name that is missing needs no record, since a replay must assign the same names."""

    __slots__ = ("_readers", "_recorder")

    def __init__(self, recorder: Recorder, variables: dict[str, Value], readers: defaultdict[str, list[Step]]) -> None:
        super().__init__(variables)
        self._recorder = recorder
        self._readers = readers

    def __getitem__(self, name: str) -> Value:
        readers, step = self._readers[name], self._recorder.step
        if not readers or readers[-1] is not step:
            readers.append(step)
        return dict.__getitem__(self, name)

    def get(self, name: str, default: Value = None, /) -> Value:
        if name in self:
            return self[name]
        return default


class _WatchedNames(dict[Hashable, Resource]):
    """The names of a catalog's resources, with when each was taken."""

    def __init__(self, recorder: Recorder, named: dict[Hashable, Resource]) -> None:
        super().__init__(named)
        self._recorder = recorder
        self.times: dict[Hashable, int] = dict.fromkeys(named, 0)

    def setdefault(self, name: Hashable, resource: Resource, /) -> Resource:
        self.times.setdefault(name, self._recorder.time)
        return super().setdefault(name, resource)

    def get(self, name: Hashable, default: Any = None, /) -> Any:
        # What the last phases look for is in the `Outline`.
        if self._recorder.step.parent is not None:
            self._recorder.read(NAME, name)
        return super().get(name, default)
