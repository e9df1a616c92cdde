"""The way in to the language: a compiler, its environments, and sessions for evaluating code outside a catalog."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Final, NamedTuple, Self

from muster_language.catalog.document import catalog_document, resource_document
from muster_language.catalog.sources import Entries, static_sources
from muster_language.code.inputs import Inputs
from muster_language.code.memory import Memory, ParsedFiles
from muster_language.code.tree import Tree
from muster_language.errors import PuppetError, Source
from muster_language.evaluator.compilation import Compilation, Message
from muster_language.evaluator.jumps import Jump
from muster_language.evaluator.phases import build_catalog
from muster_language.evaluator.scope import Function
from muster_language.evaluator.site import Site
from muster_language.evaluator.units import Unit
from muster_language.node import Inventory, Node
from muster_language.settings import Settings
from muster_language.values import Block, Value
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.reads import ReadSet

if TYPE_CHECKING:
    from muster_language.evaluator.profile import Profile
    from muster_language.ruby.pool import RubyPool

_RECENT_ENVIRONMENTS: Final = 8
_LOADED_LATE: Final = ("hiera.lookup", "hiera.yaml_reader", "ruby.bridge", "functions.lookup", "functions.templates")
_PYTHON_FRAMES: Final = 12_000
"""Enough for calls nested to the language's own limit, and few enough for the C stack."""


class Compiled(NamedTuple):
    catalog: CatalogDocument
    exports: list[ResourceDocument]
    reads: ReadSet
    messages: list[Message]
    secrets: frozenset[str]
    sources: dict[str, Entries | None]


class Compiler:
    """Keeps parsed files and Ruby processes from one compile to the next. It serves one thread."""

    def __init__(self, functions: Mapping[str, Function] | None = None) -> None:
        self.functions = functions or {}
        self._parsed = ParsedFiles()
        self._latest: dict[Settings, Memory] = {}
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))

    @cached_property
    def ruby_pool(self) -> RubyPool:
        from muster_language.ruby.pool import RubyPool

        return RubyPool()

    def prepare(self) -> None:
        """Does now, for a process that is waiting anyway, what a first compile would have to."""
        self.ruby_pool.start_early()
        for name in _LOADED_LATE:
            import_module(f"muster_language.{name}")

    def environment(self, tree: Tree, settings: Settings | None = None) -> Environment:
        settings = settings or Settings()
        memory = self._latest[settings] = Memory(tree, self._parsed, self._latest.pop(settings, None))
        if len(self._latest) > _RECENT_ENVIRONMENTS:
            del self._latest[next(iter(self._latest))]
        return Environment(self, tree, settings, memory)

    def close(self) -> None:
        if "ruby_pool" in self.__dict__:
            self.ruby_pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Environment:
    """One version of the code, with what has been worked out from it."""

    def __init__(self, compiler: Compiler, tree: Tree, settings: Settings, memory: Memory) -> None:
        self.compiler = compiler
        self.tree = tree
        self.settings = settings
        self.memory = memory

    @contextmanager
    def _running(self, memory: Memory, node: Node, inventory: Inventory | None) -> Iterator[Compilation]:
        inputs = Inputs(self.tree, memory, node.facts, inventory, self.settings.environment)
        run = Compilation(self, inputs, node, inventory is not None)
        try:
            with _as_puppet_errors(run):
                yield run
        finally:
            run.close()

    def compile(self, node: Node, inventory: Inventory | None = None, profile: Profile | None = None) -> Compiled:
        with collector_paused():
            with self._running(self.memory, node, inventory) as run:
                run.profile = profile
                compiled = _compiled(run)
            # Nearly all that a compile makes points back to it, and without these links is freed at once.
            vars(run).clear()
        return compiled

    @contextmanager
    def session(self, node: Node, inventory: Inventory | None = None) -> Iterator[Session]:
        """A session's code may define types, so what it works out is kept apart from the environment's."""
        memory = Memory(self.tree, self.memory.parsed)
        with self._running(memory, node, inventory) as run:
            yield Session(run, memory)


class Session:
    """A top scope in which to evaluate code and call functions. The site's definitions are known, but it is not run."""

    def __init__(self, run: Compilation, memory: Memory) -> None:
        self._run = run
        self._memory = memory
        self.scope = run.top

    def evaluate(self, code: str, name: str = "code") -> Value:
        with _as_puppet_errors(self._run):
            unit = Unit(Source(name, code))
            if unit.manifest.definitions:
                self._run.session_site = Site([*self._run.site.units, unit], self._run.settings)
                self._memory.forget()
            return unit.body(self.scope)

    def call(self, name: str, arguments: list[Value], block: Block | None = None) -> Value:
        with _as_puppet_errors(self._run):
            return self._run.call(self.scope, name, arguments, block)


def _compiled(run: Compilation) -> Compiled:
    build_catalog(run)
    if "ruby" in vars(run):
        run.ruby.finish_catalog()
    catalog = catalog_document(run.catalog, run.node.name, run.settings)
    exports = [resource_document(each, run.settings.strict) for each in run.catalog.resources if each.exported]
    sources = static_sources(catalog["resources"], run.inputs, run.layout)
    messages = [Message(level, _shown(run, text)) for level, text in run.messages]
    return Compiled(catalog, exports, run.inputs.read_set(), messages, frozenset(run.inputs.secrets), sources)


def _shown(run: Compilation, text: str) -> str:
    """Text for people: without secrets, and without the bytes of a binary string that are not UTF-8."""
    return run.inputs.secrets.blank(text).encode(errors="replace").decode()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Most of what a compile makes lives until its end, so looking for garbage sooner only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _as_puppet_errors(run: Compilation) -> Iterator[None]:
    try:
        yield
    except PuppetError as error:
        error.message = _shown(run, error.message)
        error.hint = error.hint and _shown(run, error.hint)
        error.args = (error.message,)
        raise
    except Jump as jump:
        raise jump.misplaced() from None
    except RecursionError:
        raise PuppetError(
            "Calls or values are nested too deeply", run.place, "Is there an endless recursion?"
        ) from None
    except MemoryError:
        raise PuppetError("The compile ran out of memory", run.place) from None
