"""A node's facts as code sees them, and the fact that a read set names."""

from collections.abc import Iterable, Mapping
from typing import Any, Final

from muster_language.values import MISSING
from muster_model.reads import NAMES, ODD_NAMES, FactPath

_LISTINGS: Final = frozenset({NAMES, ODD_NAMES})


def fact_at(facts: Mapping[str, Any], path: FactPath) -> Any:
    """The value at a path, or MISSING."""
    if len(path) == 1 and path[0] not in _LISTINGS:
        return facts.get(path[0], MISSING)
    value: Any = facts
    for key in path:
        if type(value) is not dict and value is not facts:
            return MISSING
        if key in _LISTINGS:
            return [name for name in value if key == NAMES or not (type(name) is str and name.isidentifier())]
        value = value.get(key, MISSING)
    return value


def with_nulls_as_text(facts: Mapping[str, Any]) -> Mapping[str, Any]:
    """Puppet makes text of any fact that is not plain data, so a null at any depth is the empty string."""
    return _as_text(dict(facts)) if _holds_null(facts.values()) else facts


def _holds_null(values: Iterable[Any]) -> bool:
    for value in values:
        kind = type(value)
        if value is None or (kind is dict and _holds_null(value.values())) or (kind is list and _holds_null(value)):
            return True
    return False


def _as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _as_text(item) for key, item in value.items()}
    if type(value) is list:
        return [_as_text(item) for item in value]
    return "" if value is None else value
