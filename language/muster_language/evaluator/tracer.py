"""What a compile tells the package `sharing`, while that records it or replays it for another node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from muster_language.syntax import nodes
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.catalog.resource import Resource
    from muster_language.evaluator.scope import Code, Scope

T = TypeVar("T")


class Hierarchy(NamedTuple):
    """What a layer of Hiera came to for one node."""

    files: list[list[Value]]
    """For each location of each level: None, its data and how that is decrypted, or None and a backend's options."""
    variables: dict[str, Value]


class Tracer(Protocol):
    """Follows one compile. It sees for itself the reads of variables, `Inputs`, secrets and resources' names.

    Code that uses any other state of the compile must tell it so, with one of these methods.
    """

    def run(self, statements: Sequence[Code], scope: Scope) -> None:
        """Runs statements whose values nothing uses."""

    def bind(self, bind: Callable[[Scope, Resource], None], scope: Scope, resource: Resource) -> None:
        """Has the parameters of a class or define bound."""

    def effect(self, key: tuple[Any, ...], perform: Callable[[], T]) -> T:
        """Changes the catalog, or asks about it. `key` holds all that decides how, and each resource that is read."""

    def title_of(self, resource: Resource) -> str:
        """Its title for this node."""

    def logged(self, level: str, text: str, once: Hashable) -> None: ...

    def captured(self, match: Any) -> None:
        """A variable such as `$1` was read from this match."""

    def has_fact(self, name: str) -> None:
        """It mattered that there is such a fact, though its value has not been read."""

    def saw_root(self) -> None:
        """Ruby was told where the code lies. That may reach a message, though it is not in the read set."""

    def looked_up(self, key: str) -> None: ...

    def keeps_answer(self, key: str | None) -> None:
        """A custom backend keeps something for later lookups of this key, or may share it with those of any key."""

    def expected_keys(self) -> list[str]:
        """Those that the compile is likely to look up, if that is known."""

    def loaded(self, kind: str, name: str | None, value: Value = None) -> None:
        """The compile has worked something out that it keeps, so its later users will seem to read nothing."""

    def called(self, path: str) -> None:
        """A function or template of Ruby's, which may be skipped only if a second fork confirms its calls."""

    def mutates(self, container: Value) -> None:
        """Ruby is about to change an array or hash in place."""

    def varies(self, state: Hashable = None) -> None:
        """This statement must run for every node. `state` names what it keeps, or may find, outside our sight."""

    def refuse(self, reason: str) -> None:
        """The compile does what no replay can follow."""


def statement_blocks(node: nodes.Node | None) -> Iterator[nodes.Sequence]:
    """The blocks within a body whose values nothing uses: its own, its branches', and those of its calls of `each`."""
    if type(node) is nodes.Sequence:
        yield node
        for statement in node.statements:
            yield from statement_blocks(statement)
    elif type(node) is nodes.If:
        yield from statement_blocks(node.then)
        yield from statement_blocks(node.otherwise)
    elif type(node) is nodes.Case:
        for _, block in node.options:
            yield from statement_blocks(block)
    elif type(node) is nodes.Call and node.name == "each" and node.block and node.block.return_type is None:
        yield from statement_blocks(node.block.body)
