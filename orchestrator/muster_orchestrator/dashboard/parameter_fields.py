"""Chooses a form's field for each parameter of a task or a runbook. It is only a help: a worker checks what is sent."""

import re
from collections.abc import Mapping
from typing import Final, NamedTuple

from muster_orchestrator.dashboard.wording import value_text
from muster_orchestrator.usecases.tasks import ParameterDescription

PREFIX: Final = "parameter."
_OPTIONAL: Final = re.compile(r"Optional\[(.*)\]", re.DOTALL)
_CHOICE: Final = r"""\s*(?:([a-z][\w:-]*)|'([^'\\]*)'|"([^"\\$]*)")\s*"""
_ENUM: Final = re.compile(rf"Enum\[{_CHOICE}(?:,{_CHOICE})*,?\s*\]")
_STRUCTURED: Final = ("Array", "Hash", "Struct", "Tuple")
_NEVER_EMPTY: Final = ("String", "Integer", "Float", "Numeric", "Boolean", "Enum", "Pattern", *_STRUCTURED)


class ParameterField(NamedTuple):
    """How one parameter is asked for."""

    name: str
    about: ParameterDescription
    choices: list[str]
    is_structured: bool
    is_required: bool
    """Only where its type shows that. An alias may allow undef."""

    @property
    def key(self) -> str:
        return PREFIX + self.name

    @property
    def default(self) -> str:
        return "" if self.about["default"] is None else value_text(self.about["default"])


def field_for(name: str, about: ParameterDescription) -> ParameterField:
    optional = _OPTIONAL.fullmatch(about["type"].strip())
    text = (optional[1] if optional else about["type"]).strip()
    base = text.partition("[")[0]
    choices = ["true", "false"] if base == "Boolean" else []
    if _ENUM.fullmatch(text):
        choices = ["".join(found) for found in re.findall(_CHOICE, text.removeprefix("Enum["))]
    is_required = not optional and about["default"] is None and base in _NEVER_EMPTY
    return ParameterField(name, about, choices, base in _STRUCTURED, is_required)


def typed_words(form: Mapping[str, str]) -> dict[str, str]:
    """A field that is left empty is a parameter that is not given."""
    return {key.removeprefix(PREFIX): as_typed(text) for key, text in form.items() if key.startswith(PREFIX) and text}


def as_typed(text: str) -> str:
    """A browser sends each line's end as CRLF."""
    return text.replace("\r\n", "\n")
