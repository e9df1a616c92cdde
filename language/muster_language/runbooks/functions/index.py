"""Finds a runbook's function by name, and checks each call against its signatures.

They are declared with `builtin`, and may name runbooks' data types. Each takes the `Evaluation` first.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Final, NoReturn

from muster_language.errors import CallError, PuppetError
from muster_language.evaluator.scope import Function, Scope
from muster_language.functions.builtin import Signature
from muster_language.runbooks.data_types import runbook_type
from muster_language.runbooks.functions import actions, catalogs, control, files, inventory, output
from muster_language.types import describe_mismatch
from muster_language.values import Block, Value

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

_ALSO_IN_APPLY: Final = frozenset(
    {"facts", "vars", "resource", "puppetdb_fact", "puppetdb_query", "system::env", "dir::children", "new"}
    | {"file::read", "file::exists", "file::readable", "file::join"}
)
_ONLY_IN_APPLY: Final = frozenset(
    {"include", "require", "contain", "create_resources", "realize", "tag", "tagged", "hiera_include"}
)


def runbook_function(name: str, evaluation: Evaluation, *, in_apply: bool) -> Function | None:
    """None leaves the name to the language and the modules."""
    signatures = _signatures().get(name)
    if not in_apply and name in _ONLY_IN_APPLY:
        return _refusal(f"In a runbook, {name}() belongs in an apply block")
    if signatures is None:
        return None
    if in_apply and name not in _ALSO_IN_APPLY:
        return _refusal(f"{name}() can't be called in an apply block")

    def call(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        signature = _fitting(signatures, arguments, block)
        given = [evaluation, scope, *arguments] if signature.scope else [evaluation, *arguments]
        return signature.body(*given, block=block) if block else signature.body(*given)

    vars(call).update(is_builtin=True, follows_secrets=name not in ("new", "file::join"))
    return call


@cache
def _signatures() -> dict[str, list[Signature]]:
    found: dict[str, list[Signature]] = {}
    for family in (actions, catalogs, control, files, inventory, output):
        for member in vars(family).values():
            if getattr(member, "__module__", "") == family.__name__:
                for signature in getattr(member, "signatures", ()):
                    found.setdefault(signature.name, []).append(signature)
    return found


def _refusal(message: str) -> Function:
    def refuse(scope: Scope, arguments: list[Value], block: Block | None) -> NoReturn:
        raise PuppetError(message)

    return refuse


def _fitting(signatures: Sequence[Signature], arguments: list[Value], block: Block | None) -> Signature:
    nearest = (-1, "can't take these arguments, or this lambda or its absence")
    for signature in signatures:
        types = signature.types_for(len(arguments))
        if types is None or not signature.takes(block):
            continue
        wrong = next((at for at, text in enumerate(types) if not runbook_type(text).matches(arguments[at])), None)
        if wrong is None:
            return signature
        mismatch = describe_mismatch(runbook_type(types[wrong]), arguments[wrong])
        nearest = max(nearest, (wrong, f"argument {wrong + 1} {mismatch}"))
    raise CallError(f"{signatures[0].name}() {nearest[1]}", hint=f"Call it as {' or '.join(map(str, signatures))}")
