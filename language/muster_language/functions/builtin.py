"""Declares built-in functions, and checks each call against their signatures."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Final, Literal, TypeAlias, TypeVar

from muster_language.code.inputs import FactView
from muster_language.errors import CallError, PuppetError
from muster_language.values import Block, Default, Sensitive, Value

Function: TypeAlias = Callable[[Any, list[Value], Block | None], Value]
Body = TypeVar("Body", bound=Callable[..., Value])
_Check: TypeAlias = tuple[int, frozenset[type], str | None]

# Types that a value's class decides, so that most calls never load the type system.
_CLASSES: Final[dict[str, tuple[type, ...]]] = {
    "String": (str,),
    "Integer": (int,),
    "Float": (float,),
    "Numeric": (int, float),
    "Boolean": (bool,),
    "Undef": (type(None),),
    "Default": (Default,),
    "Array": (list,),
    "Hash": (dict,),
    "Collection": (list, dict),
    "Sensitive": (Sensitive,),
}
_SUFFICIENT_CLASSES: Final[dict[str, tuple[type, ...]]] = {
    **_CLASSES,
    "Iterable": (list, dict, str),
    "Scalar": (str, int, float, bool),
}
_UNION: Final = re.compile(r"(Variant|Optional)\[([\w, ]+)\]")
_PLANNED_COUNTS: Final = 6


@dataclass(frozen=True, slots=True)
class Signature:
    """One overload of a built-in function: the arguments and lambda that it takes, and its Python body."""

    name: str
    parameters: tuple[str, ...]
    body: Callable[..., Value]
    scope: bool
    block: int | Literal["any"] | None
    views: bool
    returns: str | None

    def types_for(self, count: int) -> list[str] | None:
        """The type of each of `count` arguments, or None if that many are not accepted."""
        types = [parameter.rstrip("?*+") for parameter in self.parameters]
        if count < sum(parameter[-1] not in "?*" for parameter in self.parameters):
            return None
        if count <= len(types):
            return types[:count]
        if types and self.parameters[-1][-1] in "*+":
            return types + types[-1:] * (count - len(types))
        return None

    def takes(self, block: Block | None) -> bool:
        if block is None or self.block is None:
            return block is None and self.block is None
        return self.block == "any" or (block.least <= self.block and (block.most is None or self.block <= block.most))

    def __str__(self) -> str:
        call = f"{self.name}({', '.join(self.parameters)})"
        if self.block is None:
            return call
        block = "..." if self.block == "any" else _count(self.block, "value")
        return f"{call} |{block}|"


def builtin(
    name: str,
    *parameters: str,
    scope: bool = False,
    block: int | Literal["any"] | None = None,
    views: bool = False,
    returns: str | None = None,
) -> Callable[[Body], Body]:
    """Declares one signature of a built-in. The first that fits a call, in the file's order, is used.

    A parameter is a Puppet type, followed by `?` if optional, `*` for any number or `+` for at least one. With
    `scope`, the caller's scope comes first. With `block`, a lambda that can take that many values is required, and is
    passed as the keyword `block`. With `views`, a hash of facts may come as a `FactView`. `returns` is the result's
    type, for the few functions where Puppet declares one and so checks a Deferred call against it.
    """

    def declare(body: Body) -> Body:
        signature = Signature(name, parameters, body, scope, block, views, returns)
        vars(body)["signatures"] = (signature, *vars(body).get("signatures", ()))
        return body

    return declare


def dispatcher(signatures: Sequence[Signature]) -> Function:
    """The function that runs whichever of `signatures` fits its arguments."""

    def plan(count: int, with_block: bool) -> list[tuple[Signature, list[_Check]]]:
        return [
            (signature, [(at, *_test(text, signature.views)) for at, text in enumerate(types) if text != "Any"])
            for signature in signatures
            if (signature.block is not None) == with_block and (types := signature.types_for(count)) is not None
        ]

    plain = [plan(count, False) for count in range(_PLANNED_COUNTS)]
    blocked = [plan(count, True) for count in range(_PLANNED_COUNTS)]

    def call(scope: Any, arguments: list[Value], block: Block | None) -> Value:
        count = len(arguments)
        if count < _PLANNED_COUNTS:
            candidates = plain[count] if block is None else blocked[count]
        else:
            candidates = plan(count, block is not None)
        for signature, checks in candidates:
            for at, classes, text in checks:
                if type(arguments[at]) not in classes and (text is None or not _matcher(text)(arguments[at])):
                    break
            else:
                if block is None:
                    return signature.body(scope, *arguments) if signature.scope else signature.body(*arguments)
                if signature.takes(block):
                    if signature.scope:
                        return signature.body(scope, *arguments, block=block)
                    return signature.body(*arguments, block=block)
        raise _mismatch(signatures, arguments, block)

    def result_type(compilation: Any, arguments: list[Value]) -> Any:
        for signature, _ in plan(len(arguments), False):
            types = signature.types_for(len(arguments)) or ()
            if all(_matcher(text)(value) for text, value in zip(types, arguments, strict=True)):
                return signature.returns and compilation.parse_type(signature.returns)
        raise _mismatch(signatures, arguments, None)

    vars(call).update(
        takes_views=any(signature.views for signature in signatures), result_type=result_type, is_builtin=True
    )
    return call


@cache
def _test(text: str, views: bool) -> tuple[frozenset[type], str | None]:
    """The classes whose values all match a type, and the type again if other values may match too."""
    names = [text]
    if union := _UNION.fullmatch(text):
        names = union[2].replace(" ", "").split(",") + (["Undef"] if union[1] == "Optional" else [])
    classes = {kind for name in names for kind in _SUFFICIENT_CLASSES.get(name, ())}
    if views and dict in classes:
        classes.add(FactView)
    return frozenset(classes), None if all(name in _CLASSES for name in names) else text


@cache
def _matcher(text: str) -> Callable[[Value], bool]:
    from muster_language.types import parse_core_type

    matches: Callable[[Value], bool] = parse_core_type(text).matches
    return matches


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _mismatch(signatures: Sequence[Signature], arguments: list[Value], block: Block | None) -> PuppetError:
    from muster_language.types import describe_mismatch, parse_core_type

    causes = []
    for signature in signatures:
        types = signature.types_for(len(arguments))
        if types is None:
            continue
        for at, (text, value) in enumerate(zip(types, arguments, strict=True)):
            shown = {} if type(value) is FactView else value
            if not _matcher(text)(shown):
                causes.append((at, f"argument {at + 1} {describe_mismatch(parse_core_type(text), shown)}"))
                break
        else:
            if block is None:
                causes.append((len(types), "needs a lambda"))
            elif signature.block is None:
                causes.append((len(types), "takes no lambda"))
            else:
                causes.append((len(types) + 1, f"can't use a lambda of {_count(block.parameter_count, 'parameter')}"))
    nearest = (
        max(causes, key=lambda cause: cause[0])[1] if causes else f"can't take {_count(len(arguments), 'argument')}"
    )
    usage = " or ".join(dict.fromkeys(map(str, signatures)))
    return CallError(f"{signatures[0].name}() {nearest}", hint=f"Call it as {usage}")
