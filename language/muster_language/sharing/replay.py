"""Makes a node's catalog from another's trace.

A step is **stale** if it read something that is different for this node: a fact, a variable, a file, a Hiera key, a
resource's name or a secret. Stale steps run again in their recorded order, each in its recorded scope, and what they
leave different makes later steps stale. All other steps would do just what they did, so they are skipped.

A step that runs again must keep to the recorded course: assign the same variables, and have the same effects on the
catalog, in which only titles and the values of attributes may differ. Anything else raises `DivergedError`.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from heapq import heappop, heappush
from typing import Any, NoReturn, TypeVar, cast

from muster_language.catalog.resource import Resource
from muster_language.code.facts import fact_at
from muster_language.code.secrets import SHORTEST_MADE
from muster_language.code.value_texts import in_json
from muster_language.evaluator.compilation import Compilation, declare_resource
from muster_language.evaluator.declarations import add_arrows, add_override
from muster_language.evaluator.documents import Documents
from muster_language.evaluator.jumps import Jump
from muster_language.evaluator.scope import Code, Scope
from muster_language.evaluator.tracer import Hierarchy
from muster_language.sharing.revision import RevisedCatalog, Revision
from muster_language.sharing.sameness import same
from muster_language.sharing.scopes import Scopes
from muster_language.sharing.secrets import WatchedSecrets
from muster_language.sharing.steps import Binding, DivergedError, Effect, Statement, Step
from muster_language.sharing.trace import ANY_HIERA_KEY, ANY_SECRET, CODE_KINDS, FACT, HIERA_KEY, NAME, Trace, listed
from muster_language.values import Value

T = TypeVar("T")


class Replay:
    """The tracer of a compile in which only stale steps run."""

    def __init__(self, trace: Trace, compilation: Compilation, secrets: WatchedSecrets) -> None:
        self._trace = trace
        self._compilation = compilation
        self._secrets = secrets
        self._scopes = Scopes(trace, compilation)
        self._revision = Revision(trace.outline, compilation)
        self._time = 0
        self._stale: list[tuple[int, Statement]] = []
        self._seen: set[Step] = set()
        self._running: list[Statement] = []
        self._replaced: set[Step] = set()
        self._replaced_reads: set[Any] = set()
        self._loaded: set[Hashable] = set()
        self._notes_done = 0
        self._noted: set[tuple[str, tuple[Any, ...]]] = set()
        self._divergence: str | None = None
        self._mutated: set[int] = set()
        self._given: list[Value] = []
        """What effects and bindings have got, but for the attributes that Ruby is known to change in place."""

    def play(self, touched: list[Step], changed_facts: Iterable[Hashable], node_match: Any) -> Documents:
        trace, compilation = self._trace, self._compilation
        compilation.catalog = RevisedCatalog(trace.outline, self._revision, compilation.loader, lambda: self._time)
        self._mark([*trace.varying, *touched, *self._scopes.enter_node(node_match)])
        self._mark_readers(changed_facts)
        compilation.tracer, self._secrets.on_note = self, lambda *note: self._noted.add(note)
        self._run_stale(trace.root.end)
        compilation.tracer = self._secrets.on_note = None
        if "ruby" in vars(compilation):
            if compilation.ruby.binary_strings or compilation.ruby.has_large_integers:
                self.refuse("it has binary strings or very large integers")
            compilation.ruby.finish_catalog()
        if self._mutated:
            facts = [fact_at(compilation.inputs.all_facts, path) for kind, path in trace.facts if kind == FACT]
            trace.mutations.check(self._mutated, [*facts, *self._scopes.assigned, *self._given])
        documents = self._revision.documents()
        self._add_skipped_reads()
        return documents

    def _add_skipped_reads(self) -> None:
        inputs, readers = self._compilation.inputs, self._trace.readers
        unread = self._replaced_reads
        if made := inputs.take_reads():
            inputs.add_reads(made)
            unread = unread.difference(listed(made))
        gone = frozenset(read for read in unread if self._replaced.issuperset(readers[read]))
        inputs.add_reads(self._trace.reads_without(gone))

    def _mark_readers(self, reads: Iterable[Hashable]) -> None:
        for read in reads:
            self._mark(self._trace.readers.get(read, ()))

    def _mark(self, steps: Iterable[Step]) -> None:
        for step in steps:
            if step.end <= self._time or step in self._seen or step in self._replaced:
                continue
            if not isinstance(step, Statement) or step.start < self._time:
                self.refuse("what differs is read by a step that cannot run again")
            self._seen.add(step)
            heappush(self._stale, (step.start, step))

    def _run_stale(self, end: int) -> None:
        while self._stale and self._stale[0][0] < end:
            _, step = heappop(self._stale)
            if step not in self._replaced:
                self._run_again(step)
        self._skip_to(end)

    def _run_again(self, step: Statement) -> None:
        compilation, span = self._compilation, self._trace.span(step)
        self._replaced |= span.steps
        self._replaced_reads |= span.reads
        self._skip_to(step.start)
        self._scopes.advance(span.scopes, step.start)
        compilation.depth, compilation.place = step.depth, step.place
        self._running.append(step)
        jump = None
        try:
            if type(step) is Binding:
                draft = self._revision.unbound(step)
                step.bind(step.scope, draft)
                self._revision.rebind(step, draft, self._mutable(step, draft.parameters))
            else:
                step.code(step.scope)
        except Jump as early:
            jump = type(early)
        # Ruby may have rescued the exception.
        if self._divergence or jump is not step.jump or self._next_effect():
            self.refuse(self._divergence or "a statement does less, or leaves in another way")
        if span.loaded and any(self._must_load(*each) for each in span.loaded - self._loaded):
            self.refuse("a statement no longer loads what later ones may use")
        self._catch_up(step.end)
        self._running.pop()

    def _must_load(self, kind: str, name: str) -> bool:
        return kind in CODE_KINDS or self._trace.has_steady_hiera

    def _skip_to(self, time: int) -> None:
        """Repeats what the skipped steps logged, noted and looked at."""
        notes = self._trace.notes
        while self._notes_done < len(notes) and (note := notes[self._notes_done]).time < time:
            self._notes_done += 1
            if note.method == "log":
                self._compilation.log(*note.arguments)
            elif note.method == "look":
                kind, subject, answer = note.arguments
                if self._compilation.inputs.probes.look(kind, subject) != answer:
                    self.refuse("something outside the code has changed")
            else:
                self._secrets.repeat(note.method, note.arguments)
        self._time = time

    def _catch_up(self, time: int) -> None:
        """Compares what the running statement has done so far with the record."""
        trace = self._trace
        self._time = time
        self._mark(self._scopes.compare(trace.span(self._running[-1]).own_scopes, time))
        first, self._notes_done = self._notes_done, bisect_left(trace.note_times, time)
        if self._noted or first < self._notes_done:
            recorded = {(each.method, each.arguments) for each in trace.notes[first : self._notes_done]}
            self._mark_searchers({each for each in recorded ^ self._noted if each[0] in ("add", "note")})
            self._noted.clear()

    def _mark_searchers(self, different: set[tuple[str, tuple[Any, ...]]]) -> None:
        since = self._trace.secrets_from
        if self._secrets.known != (since is not None and since < self._time):
            self.refuse("the first secret comes at another time")
        for text in {arguments[0].strip() for _, arguments in different}:
            if len(text) < SHORTEST_MADE:
                self.refuse("a short secret differs")
            self._mark(self._trace.searchers_for(in_json(text), self._time - 1))
            self._mark_readers([ANY_SECRET])

    def _next_effect(self) -> Effect | None:
        effects = self._trace.effects
        number = bisect_left(self._trace.effect_starts, self._time)
        return effects[number] if number < len(effects) and effects[number].start < self._running[-1].end else None

    def run(self, statements: Sequence[Code], scope: Scope) -> None:
        for code in statements:
            code(scope)

    def bind(self, bind: Callable[[Scope, Resource], None], scope: Scope, resource: Resource) -> None:
        self.refuse("a body is evaluated outside an effect")

    def effect(self, key: tuple[Any, ...], perform: Callable[[], T]) -> T:
        effect = self._next_effect()
        if effect is None or self._divergence:
            self.refuse(self._divergence or "a statement does more")
        compilation = self._compilation
        depth, place = compilation.depth, compilation.place
        try:
            self._catch_up(effect.start)
            if key[0] is effect.key[0] is declare_resource:
                self._redeclare(effect, key)
            elif not same(effect.key, key):
                self._revise(effect, key)
            else:
                self._given.append(key)
            self._run_stale(effect.end)
        except Exception as error:
            self.refuse(str(error) if isinstance(error, DivergedError) else "it fails")
        self._scopes.advance((), effect.end)
        compilation.depth, compilation.place = depth, place
        return cast(T, effect.result)

    def _redeclare(self, effect: Effect, key: tuple[Any, ...]) -> None:
        _, frame, kind, title, parameters, *manner = key
        _, old_frame, old_kind, _, old_parameters, *old_manner = effect.key
        if frame is not old_frame or not same(old_kind, kind) or manner != old_manner:
            self.refuse("a statement declares something else")
        mutable = self._mutable(effect, parameters)
        names = self._revision.redeclare(effect.result, kind, title, old_parameters, parameters, mutable)
        if names is not None:
            self._mark_readers((NAME, name) for name in names)
            if binding := self._trace.bindings.get(effect.result):
                self._mark([binding])

    def _revise(self, effect: Effect, key: tuple[Any, ...]) -> None:
        old = effect.key
        self._given.append(key)
        if key[0] is old[0] is add_arrows and same(old[3:], key[3:]):
            self._revision.mention(old[1], key[1])
            self._revision.mention(old[2], key[2])
        elif key[0] is old[0] is add_override and same(old[1], key[1]):
            self._revision.override(old[1], old[2], key[2])
        else:
            self.refuse("a statement has another effect on the catalog")

    def _mutable(self, step: Step, parameters: dict[str, Value]) -> Container[str]:
        names = self._trace.mutations.holders.get(step, ())
        self._given += (
            [value for name, value in parameters.items() if name not in names] if names else parameters.values()
        )
        return names

    def called(self, path: str) -> None:
        pass

    def mutates(self, container: Value) -> None:
        self._mutated.add(id(container))

    def title_of(self, resource: Resource) -> str:
        return self._revision.title_of(resource)

    def logged(self, level: str, text: str, once: Hashable) -> None:
        pass

    def captured(self, match: Any) -> None:
        pass

    def has_fact(self, name: str) -> None:
        pass

    def saw_root(self) -> None:
        pass

    def looked_up(self, key: str) -> None:
        if key in self._trace.kept_keys:
            self.keeps_answer(key)

    def keeps_answer(self, key: str | None) -> None:
        if not self._trace.has_steady_hiera:
            return
        others = self._trace.readers.get((HIERA_KEY, key), ())
        if key is None or not all(step in self._seen or step in self._replaced for step in others):
            self.refuse("a backend keeps an answer that a skipped lookup may share")

    def expected_keys(self) -> list[str]:
        return self._trace.hiera_keys

    def loaded(self, kind: str, name: str | None, value: Value = None) -> None:
        is_again = (kind, name) in self._loaded
        self._loaded.add((kind, name))
        if kind in CODE_KINDS or not self._trace.has_steady_hiera:
            return
        recorded, step = self._trace.loaded.get((kind, name)), self._running[-1]
        if recorded is None or is_again or recorded.time > step.end:
            self.refuse("Hiera uses other layers")
        if not same(recorded.value, value):
            if recorded.time < self._time:
                self.refuse("Hiera uses other layers")
            self._mark_readers(_affected_lookups(recorded.value, value))

    def varies(self, state: Hashable = None) -> None:
        if state is not None and self._trace.states.get(state, self._trace.root.end) >= self._running[-1].end:
            self.refuse("Ruby keeps other state")

    def refuse(self, reason: str) -> NoReturn:
        self._divergence = reason
        raise DivergedError(reason)


def _affected_lookups(old: Value, new: Value) -> list[tuple[str, Any]]:
    """A hierarchy with other files in the same places matters only to the keys that those files have.

    A custom backend may have any key.
    """
    if type(old) is not Hierarchy or not same(old.variables, new.variables):
        return [ANY_HIERA_KEY]
    if list(map(len, old.files)) != list(map(len, new.files)):
        return [ANY_HIERA_KEY]
    keys: set[Value] = set()
    for old_level, new_level in zip(old.files, new.files, strict=True):
        for pair in zip(old_level, new_level, strict=True):
            if not same(*pair):
                if any(contents and contents[0] is None for contents in pair):
                    return [ANY_HIERA_KEY]
                keys.update(key for contents in pair if contents for key in contents[0])
    return [ANY_HIERA_KEY] if "lookup_options" in keys else [(HIERA_KEY, key) for key in keys]
