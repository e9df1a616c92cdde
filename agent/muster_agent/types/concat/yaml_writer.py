"""Writes data as Ruby's `to_yaml` does, so that a file made by Puppet does not change, and reads back the same."""

import math
import re
from collections.abc import Iterator

import yaml

from muster_agent.errors import ResourceError
from muster_language import Value, pairs, resolve_scalar, ruby_text

_PLAIN = (True, False)
_PLAIN_OR_QUOTED = (True, True)


def write_yaml(value: Value) -> str:
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(explicit=True)]
    end = [yaml.DocumentEndEvent(explicit=False), yaml.StreamEndEvent()]
    # Ruby uses libyaml too, which decides where lines are folded.
    text: str = yaml.emit([*start, *_events(value), *end], Dumper=yaml.CSafeDumper, allow_unicode=True)
    return text


def _events(value: Value) -> Iterator[yaml.Event]:
    if type(value) is dict:
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in pairs(value):
            yield from _events(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif type(value) is list:
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif value == "<<":
        yield yaml.ScalarEvent(None, "tag:yaml.org,2002:str", (False, False), value, style="'")
    elif type(value) is str:
        yield yaml.ScalarEvent(None, None, _PLAIN_OR_QUOTED, value, style=_style(value))
    else:
        yield yaml.ScalarEvent(None, "tag:yaml.org,2002:null" if value is None else None, _PLAIN, _plain_text(value))


def _style(text: str) -> str | None:
    if "\n" in text.removesuffix("\n").removesuffix("\n") or text.endswith("\n\n\n"):
        return "|"
    if text in ("y", "n") or re.search(r'(?m)^\W[^"]*$', text):
        return '"'
    return "'" if _reads_as_other_type(text) or re.match("0[0-7]*[89]", text) else None


def _reads_as_other_type(text: str) -> bool:
    try:
        return type(resolve_scalar(text)) is not str
    except ValueError:
        return True


def _plain_text(value: Value) -> str:
    if type(value) is float and not math.isfinite(value):
        return {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}[repr(value)]
    if type(value) not in (type(None), bool, int, float):
        raise ResourceError("a fragment holds a symbol or binary data, which cannot be merged")
    return ruby_text(value)
