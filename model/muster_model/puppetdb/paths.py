"""Paths into JSON values, such as `os.release.major`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

MISSING: Final = object()
Path = tuple[str | int, ...]


def steps_of(path: str) -> list[str]:
    """For a path as targets spell it: `os.release.major`, or `nets."eth0.5".up`."""
    return [step.strip('"') for step in re.findall(r'"[^"]*"|[^.]+', path)] or [""]


def dig(value: Any, steps: Iterable[str], absent: Any = None) -> Any:
    """The value at a path of keys and array indexes."""
    for step in steps:
        if isinstance(value, list) and step.isascii() and step.isdigit() and int(step[:18]) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value:
            value = value[step]
        else:
            return absent
    return value


def leaves_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each value within that is no hash or array, with its path."""
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves_of(entry, (*path, key))
    else:
        yield path, value
