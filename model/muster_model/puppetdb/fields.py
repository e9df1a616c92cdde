"""Reads the field that a query names, such as `facts.os.family`, from a row."""

import re
from collections.abc import Callable
from typing import Any, Final

import orjson

from muster_model.errors import Refused
from muster_model.puppetdb.entities import ENTITIES
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.paths import dig
from muster_model.puppetdb.source import Row

_STEP: Final = re.compile(r'"((?:[^"\\]|\\.)*)"|\[(\d+)\]|([^.\[]+)')


def comparable(value: Any) -> bytes:
    """Equal for equal JSON values: true is not 1, but 1.0 is."""
    plain = int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    return orjson.dumps(plain, option=orjson.OPT_SORT_KEYS)


def getter(entity: str, field: Any) -> Callable[[Row], Any]:
    match field:
        case ["parameter", str(name)] if entity == "resources":
            steps = ["parameters", name]
        case "tag" if entity == "resources":
            steps = ["tags"]
        case str():
            steps = _steps(field)
        case _:
            raise unsupported(field)
    if not steps or steps[0] not in ENTITIES[entity].fields.split():
        raise Refused(f"{entity} has no field {str(field)[:100]!r} in muster. It has: {ENTITIES[entity].fields}")
    return lambda row: dig(row, steps)


def _steps(field: str) -> list[str]:
    if re.search(r"\(|\[(?!\d+\])", re.sub(r'"[^"]*"', "", field)):
        raise Refused(f"muster cannot answer the field {field[:100]!r}: a path holds only names and [numbers]")
    return [quoted.replace('\\"', '"') or index or name for quoted, index, name in _STEP.findall(field)]
