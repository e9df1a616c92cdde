"""Follows secrets through what Ruby asks of a compile, whether Ruby itself asks or the memo does for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from muster_language.code.derivation import Derivation
from muster_language.code.secrets import CompileSecrets
from muster_language.errors import Source
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

_READING: Final = """assignable bound class_scope container declaring_scope defaults definition detail dispatch
    function_exists instance is_setting kind look mismatch node own_defaults parent read resource returned setting
    source tagged type_named type_of variable variable_names variables"""
"""Questions that leave nothing of Ruby's in the compile."""
_READS: Final = frozenset(_READING.split())
_VALUES_AT: Final = {"call": 2, "yield": 0, "assign": 2}
"""Where a question has nothing but Puppet's values. The others mix them with the numbers of scopes and rows."""
_CONVERSIONS: Final = frozenset({"arithmetic", "from_data", "iterate", "number", "text", "to_data"})
_LARGEST_ROW: Final = 1000


def source_of(compilation: Compilation, path: str, template: Source | None) -> str:
    if template is not None:
        return template.text
    content = compilation.environment.tree.read(path) if path else None
    return (content or b"").decode(errors="replace")


def follow_question(derivation: Derivation, name: str, arguments: list[Any]) -> list[Any]:
    """Notes what Ruby hands over, and gives the arguments to go on with."""
    if name == "log":
        level, text, *rest = arguments
        return [level, derivation.censored(text), *rest]
    if name == "uncacheable":
        return [derivation.censored(reason) for reason in arguments]
    if name not in _READS:
        derivation.made(arguments[_VALUES_AT[name]] if name in _VALUES_AT else _without_row_numbers(arguments))
    return arguments


def follow_answer(secrets: CompileSecrets, name: str, arguments: list[Any], answer: Value) -> None:
    if name in _CONVERSIONS:
        secrets.derive(arguments, answer)


def _without_row_numbers(value: Any) -> Any:
    if type(value) is list:
        return [_without_row_numbers(item) for item in value]
    return None if type(value) is int and 0 <= value < _LARGEST_ROW else value
