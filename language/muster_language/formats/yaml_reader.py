"""Builds values from libyaml's events as Ruby's Psych does, within limits of depth and of growth through aliases."""

import binascii
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Final

import yaml
from yaml.cyaml import CParser  # type: ignore[attr-defined]

from muster_language.errors import Place, PuppetError, Source
from muster_language.formats.documents import DEPTH_LIMIT
from muster_language.formats.scalars import Date, Symbol, resolve_scalar, text_or_binary
from muster_language.values import DEFAULT, Hash, Value, to_key

ALIASED_VALUES_LIMIT: Final = 1_000_000
_CHARACTERS_IN_A_VALUE: Final = 64
"""A long string weighs as one value for each this many characters, so that aliases can't multiply it freely."""
_TOO_DEEP: Final = f"The data is nested more than {DEPTH_LIMIT} deep"
_STANDARD: Final = "tag:yaml.org,2002:"


@dataclass
class KeyPlaces:
    """Where a document's keys are written, noted while it is read."""

    offsets: dict[Any, int] = field(default_factory=dict)
    """Where each key of the top hash starts."""
    repeated: list[Place] = field(default_factory=list)


def read_yaml(source: Source, lenient: bool = False, keys: KeyPlaces | None = None) -> Value:
    """The first document's value. `keys` is filled in on the way.

    `lenient` is for what programs wrote: dates and symbols stay text, and Ruby's object tags are passed over.
    """
    try:
        return _Reader(source, lenient, keys or KeyPlaces()).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except yaml.reader.ReaderError as error:
        offset = len(source.text.encode()[: error.position].decode(errors="ignore"))
        message = f"Not valid YAML: {error.reason} (U+{ord(source.text[offset]):04X})"
        raise PuppetError(message, Place(source, offset, offset + 1)) from None


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> PuppetError:
    offset = min(error.problem_mark.index if error.problem_mark else 0, len(source.text))
    if "nesting depth" in str(error.problem):
        # libyaml reads ahead, so it may reach its own limit before the reader sees ours passed.
        return PuppetError(_TOO_DEEP, Place(source, offset, offset + 1))
    message = f"Not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f", {error.context} that starts on line {error.context_mark.line + 1}"
    found = source.text[offset : offset + 1]
    hint = None
    if found == "\t":
        hint = "YAML is indented with spaces, never tabs."
    elif found in ("%", "@", "`"):
        hint = f"Put quotes around a value that starts with {found}."
    elif space := re.search(r"(?m)^ *\xa0|[:-]\xa0", source.text):
        line = Place(source, *space.span()).line
        hint = f"Line {line} has a no-break space (U+00A0) where YAML needs a plain one."
    elif source.text.startswith(("<<<<<<<", "=======", ">>>>>>>"), offset) or "\n<<<<<<< " in source.text:
        hint = "The file holds the markers of a merge conflict."
    return PuppetError(message, Place(source, offset, offset + 1), hint)


class _Reader:
    """The builder of one document's values from libyaml's events."""

    def __init__(self, source: Source, lenient: bool, keys: KeyPlaces) -> None:
        self._source = source
        self._lenient = lenient
        self._keys = keys
        self._next_event: Callable[[], Any] = CParser(source.text).get_event
        self._anchors: dict[str, tuple[Value, int, int] | None] = {}
        """Each anchor's value, weight and height, or None while it is still being read."""
        self._weight = 0
        self._aliased = 0
        self._deepest = 0

    def document(self) -> Value:
        self._next_event()
        if type(self._next_event()) is not yaml.DocumentStartEvent:
            return None
        value = self._value(self._next_event(), 0)
        self._next_event()
        return value

    def _error(self, event: Any, message: str, hint: str | None = None) -> PuppetError:
        return PuppetError(message, Place(self._source, event.start_mark.index, event.end_mark.index), hint)

    def _value(self, event: Any, depth: int) -> Value:
        if event.anchor is None:
            return self._node(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        self._anchors[event.anchor] = None
        weight = self._weight
        deepest = self._deepest
        self._deepest = depth
        value = self._node(event, depth)
        self._anchors[event.anchor] = (value, self._weight - weight, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Value:
        if event.anchor not in self._anchors:
            hint = "An anchor comes before its aliases, in the same file. Put quotes around text that starts with *."
            raise self._error(event, f"The alias *{event.anchor} has no anchor", hint)
        anchored = self._anchors[event.anchor]
        if anchored is None:
            raise self._error(event, f"The alias *{event.anchor} is inside the value that it stands for")
        value, weight, height = anchored
        self._weight += weight
        self._aliased += weight
        if self._aliased > ALIASED_VALUES_LIMIT:
            raise self._error(event, f"Aliases in this file expand to more than {ALIASED_VALUES_LIMIT:,} values")
        self._reach(event, depth + height)
        return value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > DEPTH_LIMIT:
            raise self._error(event, _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _node(self, event: Any, depth: int) -> Value:
        if type(event) is yaml.ScalarEvent:
            self._weight += 1 + len(event.value) // _CHARACTERS_IN_A_VALUE
            return event.value if event.implicit[1] else self._scalar(event)
        self._weight += 1
        self._reach(event, depth + 1)
        if event.tag:
            self._refuse_ruby_object(event)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        items = []
        while type(item := self._next_event()) is not yaml.SequenceEndEvent:
            items.append(self._value(item, depth + 1))
        if event.tag in ("!omap", _STANDARD + "omap") and all(type(each) is dict for each in items):
            return {key: value for each in items for key, value in each.items()}
        return items

    def _mapping(self, depth: int) -> Hash:
        table: Hash = {}
        written = set()
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            value_event = self._next_event()
            value = self._value(value_event, depth)
            if key == "<<" and getattr(event, "tag", None) != _STANDARD + "str":
                merged = value if type(value_event) is yaml.SequenceStartEvent else [value]
                if all(type(each) is dict for each in merged):
                    # Unlike the YAML standard, Ruby lets a merge overwrite the keys that came before it.
                    for each in reversed(merged):
                        table.update(each)
                    continue
            if type(key) is Symbol:
                key = key.name
            elif key is DEFAULT:
                key = "default"
            else:
                key = to_key(key)
            table[key] = value
            if key in written:
                self._keys.repeated.append(Place(self._source, event.start_mark.index, event.end_mark.index))
            written.add(key)
            if depth == 1:
                self._keys.offsets[key] = event.start_mark.index
        return table

    def _refuse_ruby_object(self, event: Any) -> None:
        if not self._lenient and (event.tag.startswith("!ruby/") or event.tag in ("!set", _STANDARD + "set")):
            raise self._error(event, f"The tag {event.tag} asks for a Ruby object, which data can't hold")

    def _scalar(self, event: Any) -> Value:
        tag = event.tag and event.tag.removeprefix(_STANDARD).removeprefix("!")
        text: str = event.value
        if tag in ("str", "ruby/string"):
            return text
        try:
            if tag == "binary":
                digits = re.sub(r"[^A-Za-z0-9+/]", "", text)
                return text_or_binary(binascii.a2b_base64(digits + "=="))
            if tag in ("ruby/sym", "ruby/symbol"):
                return text if self._lenient else Symbol(text)
            if tag:
                self._refuse_ruby_object(event)
            value = resolve_scalar(text)
            if tag == "float":
                return float(value)
        except (ValueError, TypeError):
            raise self._error(
                event, "This value can't be read as what it looks like", "Put quotes around it."
            ) from None
        if type(value) is Date and not self._lenient:
            raise self._error(
                event, f"{text} reads as a date, which data can't hold", f"Put quotes around it: '{text}'"
            )
        if type(value) is Date or (type(value) is Symbol and self._lenient):
            return text
        return {"default": DEFAULT, "undef": None}.get(value.name, value) if type(value) is Symbol else value
