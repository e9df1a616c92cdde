"""Finds a built-in function by name, loading only the family that holds it."""

from functools import cache
from importlib import import_module
from typing import Final

from muster_language.functions.builtin import Function, dispatcher

_FAMILIES: Final = {
    "types": "new type assert_type convert_to strftime unwrap annotate",
}
_FAMILY_OF: Final = {name: family for family, names in _FAMILIES.items() for name in names.split()}


def builtin_names() -> list[str]:
    return sorted(_FAMILY_OF)


def builtin_function(name: str) -> Function | None:
    return _load(name) if name in _FAMILY_OF else None


@cache
def _load(name: str) -> Function:
    family = import_module(f"muster_language.functions.{_FAMILY_OF[name]}")
    signatures = [
        signature
        for member in vars(family).values()
        for signature in getattr(member, "signatures", ())
        if signature.name == name
    ]
    return dispatcher(signatures)
