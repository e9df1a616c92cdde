"""Finds the fact that a read set names."""

from collections.abc import Mapping
from typing import Any

from muster_language.values import MISSING
from muster_model.reads import NAMES, ODD_NAMES, FactPath


def fact_at(facts: Mapping[str, Any], path: FactPath) -> Any:
    """The value at a path, or MISSING."""
    value: Any = facts
    for key in path:
        if type(value) is not dict and value is not facts:
            return MISSING
        if key in (NAMES, ODD_NAMES):
            return [name for name in value if key == NAMES or not (type(name) is str and name.isidentifier())]
        value = value.get(key, MISSING)
    return value
