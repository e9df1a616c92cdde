"""Chooses among the dispatches of a function of the 4.x API, by the types that it declares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from muster_language.code.inputs import FactView
from muster_language.errors import CallError, PuppetError
from muster_language.types import AliasType, PType, describe_mismatch, type_name
from muster_language.values import Block, Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


class Dispatch(NamedTuple):
    """One signature of a function."""

    names: list[str]
    types: list[PType]
    least: int
    most: int | None
    block: PType | None
    returns: PType | None
    is_refusal: bool
    """An `argument_mismatch`, whose method words an error."""

    def takes(self, arguments: list[Value], block: Block | None) -> bool:
        count, types = len(arguments), self.types
        if count < self.least or (self.most is not None and count > self.most):
            return False
        if block is not None if self.block is None else not self.block.matches(block):
            return False
        last = len(types) - 1
        for position, value in enumerate(arguments):
            wanted = types[position if position < last else last]
            if type(value) is FactView:
                if str(wanted) in ("Any", "Hash"):
                    continue
                value = value.whole()
            if not wanted.matches(value):
                return False
        return True

    def objection(self, arguments: list[Value], block: Block | None) -> str:
        count = len(arguments)
        if count < self.least or (self.most is not None and count > self.most):
            span = f"{self.least} to {self.most}" if self.most != self.least else str(self.least)
            return f"takes {f'at least {self.least}' if self.most is None else span} arguments, not {count}"
        for position, value in enumerate(arguments):
            position = min(position, len(self.types) - 1)
            if not self.types[position].matches(value):
                return f"parameter '{self.names[position]}' {describe_mismatch(self.types[position], value)}"
        if self.block is None:
            return "takes no lambda"
        return "needs a lambda" if block is None else f"needs a lambda that is a {self.block}"

    def __str__(self) -> str:
        parameters = ", ".join(f"{kind} {name}" for kind, name in zip(self.types, self.names, strict=True))
        return f"({parameters})" + (f" with a {self.block}" if self.block else "")


class Overloads:
    """The signatures of a 4.x function, which choose the one for a call and check its result."""

    def __init__(self, compilation: Compilation, description: dict[str, Any]) -> None:
        self.name: str = description["name"]
        self.dispatches_itself: bool = description["dispatches_itself"]
        """Whether it overrides `call`, and so may change the arguments before a dispatch is chosen."""
        aliases = {name: AliasType(name) for name in description["aliases"]}
        for name, text in description["aliases"].items():
            aliases[name].resolve(compilation.parse_type(text, aliases))
        self._dispatches = [
            Dispatch(
                names,
                [compilation.parse_type(text, aliases) for text in texts],
                least,
                most,
                block and compilation.parse_type(block, aliases),
                returns and compilation.parse_type(returns, aliases),
                is_refusal,
            )
            for names, texts, least, most, block, returns, is_refusal in description["dispatches"]
        ]

    def choose(self, arguments: list[Value], block: Block | None) -> int:
        for choice, dispatch in enumerate(self._dispatches):
            if dispatch.takes(arguments, block):
                return choice
        given = [value.whole() if type(value) is FactView else value for value in arguments]
        offered = [dispatch for dispatch in self._dispatches if not dispatch.is_refusal]
        if len(offered) == 1:
            raise CallError(f"{self.name}() {offered[0].objection(given, block)}")
        hint = "\n".join(f"  {dispatch}: {dispatch.objection(given, block)}" for dispatch in offered)
        raise CallError(f"{self.name}() cannot take ({', '.join(map(type_name, given))})", hint="It takes:\n" + hint)

    def result_type(self, arguments: list[Value]) -> PType | None:
        return self._dispatches[self.choose(arguments, None)].returns

    def check_result(self, choice: int, value: Value) -> None:
        returns = self._dispatches[choice].returns
        if returns is not None and not returns.matches(value):
            raise PuppetError(f"The result of {self.name}() {describe_mismatch(returns, value)}")
