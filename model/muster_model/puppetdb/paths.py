"""Paths into JSON values, such as `os.release.major`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from muster_model.errors import Refused

MISSING: Final = object()
MOST_STEPS: Final = 64
Path = tuple[str | int, ...]
_STEP: Final = re.compile(
    r"""(?:match\("(?P<pattern>.*?)(?<!\\)"\) | "(?P<quoted>.*?)(?<!\\)" | (?P<name>[^.\[]+))
        (?P<indexes>(?:\[[0-9]+\])*) (?:\.(?!\Z) | \Z)""",
    re.VERBOSE | re.DOTALL,
)


class Pattern(str):
    """A step that is written `match("…")`, and stands for every key that the regular expression matches."""


def parse_pattern_field(field: str) -> list[str]:
    """The steps of a field of a query, such as `facts."a.b".disks[0]`."""
    steps: list[str] = []
    at = 0
    while at < len(field) or not steps:
        found = _STEP.match(field, at)
        if found is None or len(steps) + found["indexes"].count("[") >= MOST_STEPS:
            raise Refused(f"{field[:100]!r} is not a field: that is up to {MOST_STEPS} names, dots and [numbers]")
        if found["pattern"] is not None:
            steps.append(Pattern(found["pattern"].replace("\\\\", "\\")))
        else:
            steps.append(found["name"] or found["quoted"].replace('\\"', '"'))
        steps += re.findall("[0-9]+", found["indexes"])
        at = found.end()
    return steps


def parse_field(field: str) -> list[str]:
    steps = parse_pattern_field(field)
    if any(isinstance(step, Pattern) for step in steps):
        raise Refused(f"match() can only be compared with a value, so {field[:100]!r} can't stand here")
    return steps


def spell_field(steps: Iterable[str]) -> str:
    return ".".join('"{}"'.format(step.replace('"', '\\"')) for step in steps)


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
