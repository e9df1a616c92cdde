"""The parts of a recorded compile. Times are those of the recorder's clock, which ticks as a step starts or ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from muster_language.catalog.resource import Resource
from muster_language.errors import Place
from muster_language.evaluator.jumps import Jump
from muster_language.evaluator.scope import Code, Scope
from muster_language.values import Value


class DivergedError(Exception):
    """The node's compile would take another course than the recorded one, or we can't be sure that it wouldn't."""


class Step:
    """A stretch of the compile, with others inside it. This base class is the whole compile, which can't run again."""

    __slots__ = ("end", "loaded", "parent", "reads", "start")

    def __init__(self, parent: Step | None, start: int) -> None:
        self.parent = parent
        self.start = self.end = start
        self.reads: tuple[tuple[str, Any], ...] = ()
        """Its own reads of facts and code, without those of the steps inside it."""
        self.loaded: tuple[tuple[str, str | None], ...] = ()
        """What it was the first to work out."""


class Effect(Step):
    """A change to the catalog, or a question about it. A replay checks that it recurs, and never makes it."""

    __slots__ = ("key", "result")
    key: tuple[Any, ...]
    result: Any


class Statement(Step):
    """A statement that can run again by itself."""

    __slots__ = ("code", "depth", "jump", "place", "scope")
    code: Code
    scope: Scope
    depth: int
    place: Place | None
    jump: type[Jump] | None
    """How it left early, if it did."""


class Binding(Statement):
    """The step that gives a class or define its parameters, from its declaration, Hiera and defaults."""

    __slots__ = ("after", "before", "bind", "resource")
    bind: Callable[[Scope, Resource], None]
    resource: Resource
    before: dict[str, Value]
    after: dict[str, Value]


class ScopeState(NamedTuple):
    """A scope at one time. Variables are only ever added, so a count says which of them it had."""

    variables: int
    matches: Any
    unusual: dict[str, Any] | None


class History:
    """The states that one scope went through, and the steps that read each of its variables."""

    __slots__ = ("items", "readers", "scope", "states", "times", "variables")

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.times: list[int] = []
        self.states: list[ScopeState] = []
        self.readers: defaultdict[str, list[Step]] = defaultdict(list)
        self.variables: dict[str, Value] = {}
        """As they were in the end."""
        self.items: list[tuple[str, Value]] = []
        """The same, in order. Only for the scopes that a replay has entered."""


class Note(NamedTuple):
    """A message, a secret or a look outside the code. A replay repeats those of the steps that it skips."""

    time: int
    method: str
    """`log`, `look`, or a method of `CompileSecrets`."""
    arguments: tuple[Any, ...]
