"""One recorded compile, indexed by what each of its steps read."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Final, NamedTuple
from weakref import WeakKeyDictionary

from muster_language.catalog.resource import Resource
from muster_language.code.facts import fact_at
from muster_language.code.inputs import Inputs, Reads
from muster_language.code.memo import Dependencies
from muster_language.evaluator.scope import Scope
from muster_language.sharing.sameness import same
from muster_language.sharing.steps import Binding, Effect, History, Note, Statement, Step
from muster_language.values import MISSING, Value
from muster_model.reads import ODD_NAMES, FactPath, FileRead, replay

if TYPE_CHECKING:
    from muster_language.code.node import Node
    from muster_language.compiler import Environment
    from muster_language.sharing.mutations import Mutations
    from muster_language.sharing.outline import Outline

FACT: Final = "fact"
FACT_HASH: Final = "fact hash"
FACT_NAME: Final = "fact name"
FILE: Final = "file"
USED: Final = "used"
NAME: Final = "name"
MATCH: Final = "match"
RUBY_FILE: Final = "ruby file"
HIERA_KEY: Final = "hiera key"
"""A read is one of these kinds, and a subject."""
ANY_HIERA_KEY: Final = (HIERA_KEY, None)
ANY_SECRET: Final = ("secret", None)
ROOT_SEEN: Final = ("root seen", None)
CODE_KINDS: Final = ("function", "kind")
"""What a compile loads that is not Hiera's."""
_RESTS_KEPT: Final = 8

FactRead = tuple[str, FactPath]


class Loaded(NamedTuple):
    """When a compile first worked something out, and what it came to."""

    time: int
    value: Value


class Span(NamedTuple):
    """What running a statement again involves."""

    steps: frozenset[Step]
    """Itself and those inside it, short of the bodies of other classes."""
    reads: frozenset[Any]
    loaded: frozenset[Any]
    own_scopes: list[History]
    """Those that it may assign in."""
    scopes: list[History]
    """Those that it lies in, and all others that it can see while they are unfinished."""


class FactAnswers(dict[FactRead, Value]):
    """What one node's facts give each read, worked out once for all the traces that it is compared with."""

    def __init__(self, facts: Mapping[str, Value]) -> None:
        self._facts = facts
        self._marks: dict[FactRead, int] = {}

    def __missing__(self, read: FactRead) -> Value:
        kind, path = read
        value = fact_at(self._facts, path)
        if kind != FACT and path != (ODD_NAMES,):
            value = type(value) is dict if kind == FACT_HASH else value is not MISSING
        self[read] = value
        return value

    def mark(self, read: FactRead) -> int:
        """It only steers the choice among traces."""
        if read not in self._marks:
            self._marks[read] = hash((read, repr(self[read])))
        return self._marks[read]


class Trace:
    """The recorder fills it in. A replay changes only its caches, and the scopes, which each replay sets anew."""

    outline: Outline
    mutations: Mutations
    top: Scope
    node_scope: Scope
    node_match: Any
    lasting: list[History]
    """Of the scopes that others can read from: the top's, the node's and the classes'."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.root = Step(None, 0)
        self.steps: list[Step] = []
        self.effects: list[Effect] = []
        self.notes: list[Note] = []
        self.histories: dict[Scope, History] = {}
        self.bindings: dict[Resource, Binding] = {}
        self.class_scopes: list[tuple[str, Scope]] = []
        self.class_times: list[int] = []
        self.readers: defaultdict[Any, list[Step]] = defaultdict(list)
        self.varying: set[Step] = set()
        self.loaded: dict[Hashable, Loaded] = {}
        self.reads_of_code: set[Any] = set()
        """All that a step had read when it loaded a function or type. Later users of those seem to read nothing."""
        self.states: dict[Hashable, int] = {}
        """When each piece of state outside our sight was first kept."""
        self.has_steady_hiera = True
        """Whether a lookup owes nothing to those of other keys. If not, each one runs for every node."""
        self.kept_keys: set[str] = set()
        """Those for which a custom backend kept an answer. The lookups of such a key run all together, or none does."""
        self.secrets_from: int | None = None
        self.searches: dict[bytes, list[tuple[int, Step]]] = {}
        """The texts that were searched for secrets, with when and by which steps."""
        self.facts: dict[FactRead, Value] = {}
        self._files: dict[FileRead, str] = {}
        self._spans: dict[Statement, Span] = {}
        self._rests: dict[frozenset[Any], Reads] = {}
        self._touched: WeakKeyDictionary[Environment, list[Step] | None] = WeakKeyDictionary()

    def index(self, environment: Environment, inputs: Inputs) -> None:
        """Keeps the answer to each read, once the recording is over."""
        self.step_starts = [step.start for step in self.steps]
        self.effect_starts = [effect.start for effect in self.effects]
        self.note_times = [note.time for note in self.notes]
        self.hiera_keys: list[str] = [key for kind, key in self.readers if kind == HIERA_KEY and key is not None]
        answers = FactAnswers(inputs.all_facts)
        self.facts = {read: answers[read] for read in self.readers if read[0] in (FACT, FACT_HASH, FACT_NAME)}
        self._files = {read: replay(environment.tree, read) for read in self.reads_without(frozenset()).files}
        self._touched[environment], self._folder = [], environment.tree.root
        self._searched = b"\0".join(self.searches)
        self._searchers = list(self.searches.values())
        self._search_ends = list(_ends(self.searches))
        self.searches = {}

    def changed_facts(self, answers: FactAnswers) -> dict[FactRead, int]:
        return {read: answers.mark(read) for read, answer in self.facts.items() if not same(answer, answers[read])}

    def touched_by(self, environment: Environment) -> list[Step] | None:
        """The steps that read a file which is different there, or None if the trace is of no use there."""
        if environment not in self._touched:
            changed = {read for read, answer in self._files.items() if replay(environment.tree, read) != answer}
            self._touched[environment] = self._readers_of(changed, has_moved=environment.tree.root != self._folder)
        return self._touched[environment]

    def _readers_of(self, changed: set[FileRead], *, has_moved: bool) -> list[Step] | None:
        def differs(read: tuple[str, Any]) -> bool:
            kind, subject = read
            return subject in changed if kind == FILE else kind == USED and not changed.isdisjoint(subject.all_files())

        if any(path.endswith(".pp") for _, path in changed) or any(map(differs, self.reads_of_code)):
            return None
        steps = [step for read, readers in self.readers.items() if changed and differs(read) for step in readers]
        steps += self.readers.get(ROOT_SEEN, ()) if has_moved else ()
        return steps if all(isinstance(step, Statement) for step in steps) else None

    def searchers_for(self, spelling: bytes, after: int) -> Iterator[Step]:
        """The later steps that searched a text with this in it for secrets."""
        at = self._searched.find(spelling)
        while at >= 0:
            number = bisect_right(self._search_ends, at)
            yield from (step for time, step in self._searchers[number] if time > after)
            at = self._searched.find(spelling, self._search_ends[number])

    def span(self, statement: Statement) -> Span:
        if statement not in self._spans:
            steps = frozenset(self._steps_within(statement))
            own = list(dict.fromkeys([self.histories[statement.scope], self.histories[self.top]]))
            unfinished = [each for each in self.lasting if each.times[0] < statement.start <= each.times[-1]]
            reads = frozenset(read for step in steps for read in step.reads)
            loaded = frozenset(each for step in steps for each in step.loaded)
            self._spans[statement] = Span(steps, reads, loaded, own, [*self._chain(statement.scope), *unfinished])
        return self._spans[statement]

    def _steps_within(self, statement: Statement) -> Iterator[Step]:
        number = bisect_left(self.step_starts, statement.start)
        while number < len(self.steps) and (step := self.steps[number]).start < statement.end:
            if type(step) is Effect:
                number = bisect_left(self.step_starts, step.end)
            else:
                yield step
                number += 1

    def _chain(self, scope: Scope | None) -> Iterator[History]:
        while scope is not None:
            yield self.histories[scope]
            scope = scope.parent

    def reads_without(self, gone: frozenset[Any]) -> Reads:
        if gone not in self._rests:
            if len(self._rests) >= _RESTS_KEPT:
                self._rests.clear()
            subjects: defaultdict[str, set[Any]] = defaultdict(set)
            for kind, subject in self.readers.keys() - gone:
                subjects[kind].add(subject)
            files = Dependencies(subjects[FILE], subjects[USED]).all_files()
            self._rests[gone] = Reads(subjects[FACT], subjects[FACT_HASH], set(files), set())
        return self._rests[gone]


def listed(reads: Reads) -> list[tuple[str, Any]]:
    kinds: dict[str, set[Any]] = {FACT: reads.facts, FACT_HASH: reads.fact_hashes, FILE: reads.files, USED: reads.used}
    return [(kind, subject) for kind, subjects in kinds.items() for subject in subjects]


def _ends(texts: Iterable[bytes]) -> Iterator[int]:
    end = 0
    for text in texts:
        end += len(text) + 1
        yield end
