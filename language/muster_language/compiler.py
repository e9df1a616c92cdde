"""The way in to the language: a compiler, its environments, and sessions for evaluating code outside a catalog."""

from __future__ import annotations

import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Final, Self

from muster_language import providers
from muster_language.code.inputs import Inputs, unviewed
from muster_language.code.layout import Layout, layout_of
from muster_language.code.memo import MemoCache, ParsedFiles
from muster_language.code.node import Inventory, Node
from muster_language.code.probes import Probe, Probes, Results
from muster_language.code.secrets import CompileSecrets
from muster_language.code.settings import Settings
from muster_language.code.tree import Tree
from muster_language.errors import PuppetError, Source
from muster_language.evaluator.compilation import Compilation, Message
from muster_language.evaluator.jumps import Jump
from muster_language.evaluator.outcome import Compiled, concluded, shown_text, written_out
from muster_language.evaluator.phases import build_catalog
from muster_language.evaluator.scope import Function
from muster_language.evaluator.site import Site
from muster_language.evaluator.units import Unit
from muster_language.values import Block, Value

if TYPE_CHECKING:
    from muster_language.evaluator.profile import Profile
    from muster_language.hiera.search import Explanation
    from muster_language.ruby.pool import RubyPool
    from muster_language.sharing.sharing import Sharing
    from muster_language.types import PType

_RECENT_ENVIRONMENTS: Final = 8
_LOADED_LATE: Final = ("hiera.lookup", "formats.yaml_reader", "ruby.bridge", "functions.lookup", "functions.templates")
_PYTHON_FRAMES: Final = 12_000
"""Enough for calls nested to the language's own limit, and few enough for the C stack."""


class Compiler:
    """The long-lived part of the language, which keeps parsed files and Ruby processes between compiles.

    It serves one thread. With `sharing`, the catalogs that it gives have parts in common, so none may be changed.
    """

    def __init__(self, functions: Mapping[str, Function] | None = None, sharing: Sharing | None = None) -> None:
        self.functions = functions or {}
        self.sharing = sharing
        self._parsed = ParsedFiles()
        self._latest: dict[Settings, MemoCache] = {}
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
        memory = self._latest[settings] = MemoCache(tree, self._parsed, self._latest.pop(settings, None))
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

    def __init__(self, compiler: Compiler, tree: Tree, settings: Settings, memory: MemoCache) -> None:
        self.compiler = compiler
        self.tree = tree
        self.settings = settings
        self.memory = memory

    @property
    def layout(self) -> Layout:
        """Where its modules are."""
        return layout_of(self.tree, self.settings)

    @contextmanager
    def running(
        self,
        node: Node,
        inventory: Inventory | None,
        results: Results | None = None,
        secrets: CompileSecrets | None = None,
        memory: MemoCache | None = None,
    ) -> Iterator[Compilation]:
        """A compile in which no code has run yet."""
        memory = memory or self.memory
        inputs = Inputs(self.tree, memory, node.facts, inventory, self.settings.environment, results, secrets)
        compilation = Compilation(self, inputs, node, inventory is not None, providers)
        try:
            with as_puppet_errors(compilation):
                yield compilation
        finally:
            compilation.close()
        if memory is self.memory:
            # Nearly all that a compile makes points back to it, and without these links is freed at once.
            vars(compilation).clear()

    def compile(
        self,
        node: Node,
        inventory: Inventory | None = None,
        profile: Profile | None = None,
        results: Results | None = None,
    ) -> Compiled:
        """`results` are those that `changed_probe` got for the same request."""
        with collector_paused():
            if self.compiler.sharing is None or profile is not None:
                return self.compile_plainly(node, inventory, results, profile)
            return self.compiler.sharing.compile(self, node, inventory, {} if results is None else results)

    def compile_plainly(
        self, node: Node, inventory: Inventory | None, results: Results | None, profile: Profile | None = None
    ) -> Compiled:
        with self.running(node, inventory, results) as compilation:
            compilation.profile = profile
            return finished(compilation)

    def changed_probe(
        self, expected: Mapping[Probe, str], digest: Callable[[str], str], results: Results
    ) -> Probe | None:
        """Asks an earlier compile's probes again, up to the first whose answer lacks the expected digest."""
        probes = Probes(results)
        with ExitStack() as stack:
            if any(probe.kind == "call" for probe in expected):
                from muster_language.ruby.call_probes import Recaller

                recaller = stack.enter_context(closing(Recaller(self, probes)))
            for probe, wanted in expected.items():
                if probe.kind == "call":
                    recaller.ask(probe)
                elif probe.runs_code:
                    probes.output(probe.kind, json.loads(probe.subject), self.settings.ruby_seconds)
                else:
                    probes.look(probe.kind, probe.subject)
                if digest(probes.answers[probe]) != wanted:
                    return probe
        ran_code = any(probe.runs_code for probe in expected)
        return next(iter(probes.changed_meanwhile()), None) if ran_code else None

    @contextmanager
    def session(self, node: Node, inventory: Inventory | None = None) -> Iterator[Session]:
        """A session's code may define types, so what it works out is kept apart from the environment's."""
        memory = MemoCache(self.tree, self.memory.parsed)
        with self.running(node, inventory, memory=memory) as compilation:
            compilation.inputs.probes.reuses_looks = False
            yield Session(compilation, memory)


class Session:
    """A top scope in which to evaluate code and call functions. The site's definitions are known, but it is not run."""

    def __init__(self, compilation: Compilation, memory: MemoCache) -> None:
        self._compilation = compilation
        self._memory = memory
        self.scope = compilation.top

    def add_secrets(self, texts: Iterable[str]) -> None:
        """Text to keep out of the session's messages and errors."""
        self._compilation.inputs.secrets.update(texts)

    def take_messages(self) -> list[Message]:
        """What the code has logged since the last call."""
        messages, self._compilation.messages = self._compilation.messages, []
        return messages

    def enter_node(self) -> None:
        """Compiles the node's catalog, so that later calls see the variables of its node scope."""
        with as_puppet_errors(self._compilation):
            build_catalog(self._compilation)
        self.scope = self._compilation.node_scope

    def parse_type(self, text: str) -> PType:
        return self._compilation.parse_type(text)

    def explain_lookups(self, *, show_secrets: bool) -> Explanation:
        """From here on, Hiera tells each of its steps to the explanation that this gives."""
        from muster_language.hiera.search import Explanation

        explanation = Explanation(None if show_secrets else self._compilation.inputs.secrets)
        self._compilation.hiera.explanation = explanation
        return explanation

    def evaluate(self, code: str, name: str = "code") -> Value:
        with as_puppet_errors(self._compilation):
            unit = Unit(Source(name, code))
            if unit.manifest.definitions:
                self._compilation.session_site = Site([*self._compilation.site.units, unit], self._compilation.settings)
                self._memory.forget()
            return unviewed(unit.body(self.scope))

    def call(self, name: str, arguments: list[Value], block: Block | None = None) -> Value:
        with as_puppet_errors(self._compilation):
            return self._compilation.call(self.scope, name, arguments, block)


def finished(compilation: Compilation) -> Compiled:
    """Runs the phases of a compile, and writes out its catalog."""
    build_catalog(compilation)
    return concluded(compilation, written_out(compilation))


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
def as_puppet_errors(compilation: Compilation) -> Iterator[None]:
    try:
        yield
    except PuppetError as error:
        error.message = shown_text(compilation, error.message)
        error.hint = error.hint and shown_text(compilation, error.hint)
        error.args = (error.message,)
        if error.place and compilation.secrets.known:
            # An inline template is made of values, and a manifest may spell out what it makes Sensitive.
            source = error.place.source
            error.place = error.place._replace(
                source=Source(source.path, compilation.secrets.blank_source(source.text))
            )
        raise
    except Jump as jump:
        raise jump.misplaced() from None
    except RecursionError:
        raise PuppetError(
            "Calls or values are nested too deeply", compilation.place, "Is there an endless recursion?"
        ) from None
    except MemoryError:
        raise PuppetError("The compile ran out of memory", compilation.place) from None
