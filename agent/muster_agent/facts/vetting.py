"""Leaves out, by name, each fact that a worker would refuse: one odd fact must not cost a node its catalog."""

import json
import math
from collections.abc import Mapping
from typing import Any

from muster_model.fact_limits import FACTS_DEPTH_LIMIT, FACTS_LIMIT, FACTS_VALUES_LIMIT


class BadFact(Exception):
    """A value that no fact may have. The text continues a sentence that names the fact."""


def usable_facts(facts: Mapping[str, Any], origin: str, problems: list[str]) -> dict[str, Any]:
    """Those that JSON can carry, in its own types. `origin` follows a fact's name in a problem."""
    usable = {}
    for name, value in facts.items():
        try:
            usable[_text(name)] = _plain(value, 2)
        except BadFact as fault:
            problems.append(f"The fact {_shown(name)} {origin} is left out: it {fault}")
    return usable


def within_limits(facts: Mapping[str, Any], problems: list[str]) -> dict[str, Any]:
    """The largest go until the rest fit."""
    kept = dict(facts)
    for measure, limit, unit in ((_size, FACTS_LIMIT, "bytes"), (_count, FACTS_VALUES_LIMIT, "values")):
        amounts = {name: measure({name: value}) for name, value in kept.items()}
        total = sum(amounts.values())
        for name in sorted(amounts, key=amounts.__getitem__, reverse=True):
            if total <= limit:
                break
            total -= amounts[name]
            del kept[name]
            problems.append(f"The fact {_shown(name)} is left out: with it the facts hold more than {limit:,} {unit}")
    return kept


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def _count(value: Any) -> int:
    """As a worker counts: the items of each array and hash, and one for an empty one."""
    if isinstance(value, dict):
        value = list(value.values())
    return max(len(value), 1) + sum(map(_count, value)) if isinstance(value, list) else 0


def _shown(name: str) -> str:
    return name[:100] if name.isprintable() else ascii(name[:100])


def _plain(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise BadFact("holds a number that is not finite")
        return value
    if not isinstance(value, dict | list | tuple):
        return _text(str(value))
    if depth > FACTS_DEPTH_LIMIT:
        raise BadFact(f"is nested more than {FACTS_DEPTH_LIMIT - 1} deep")
    if isinstance(value, dict):
        return {_text(str(key)): _plain(item, depth + 1) for key, item in value.items()}
    return [_plain(item, depth + 1) for item in value]


def _text(text: str) -> str:
    if "\0" in text:
        raise BadFact("holds a NUL character")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadFact("holds text that is not UTF-8") from None
    return text
