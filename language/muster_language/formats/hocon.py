"""Reads HOCON data, apart from `include`, `+=` and substitutions of environment variables or of a key by itself."""

import json
import re
from typing import Final, NamedTuple

from muster_language.errors import Place, PuppetError, Source
from muster_language.formats.documents import DEPTH_LIMIT, DataFile, decode
from muster_language.types.text import ruby_text
from muster_language.values import MISSING, Hash, Value

_WORK_LIMIT: Final = 1_000_000
_GAP: Final = re.compile(r"(?>(?:\s+|(?:#|//)[^\n]*)*)")
_LINE_GAP: Final = re.compile(r"[^\S\n]*(?:(?:#|//)[^\n]*)?")
_KEY_PART: Final = re.compile(r'"(?>(?:[^"\\\n]|\\.)*)"|(?:(?!//)[^$"{}\[\]:=,+#`^?!@*&\\\n.])+|\.')
_VALUE_PART: Final = re.compile(
    r'''"""(?P<raw>.*?"*)"""|(?P<quoted>"(?>(?:[^"\\\n]|\\.)*)")|\$\{(?P<optional>\??)(?P<path>[^}]*)\}
    |(?P<space>[^\S\n]+)|(?P<number>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)|(?P<bare>(?:(?!//)[^$"{}\[\]:=,+\#`^?!@*&\\\s])+)''',
    re.VERBOSE | re.DOTALL,
)
_WORDS: Final = {"true": True, "false": False, "null": None}


class _Substitution(NamedTuple):
    """A `${path}`, or a `${?path}` if it is optional."""

    path: tuple[str, ...]
    optional: bool
    place: Place


class _Bare(NamedTuple):
    """Text without quotes, which is a number or a boolean only if it stands alone."""

    text: str


class _Joined(NamedTuple):
    """Values that stand side by side, and are concatenated once their substitutions are resolved."""

    parts: list[Value]
    place: Place


class _Override(NamedTuple):
    """A key given twice, where a substitution must be resolved before the two can be merged."""

    first: Value
    second: Value


def read_hocon(path: str, content: bytes) -> DataFile:
    source = decode(path, content)
    root = _Parser(source).document()
    return DataFile(source, _Resolver(source, root).resolve(root, 0), {})


def _merged(first: Value, second: Value) -> Value:
    if type(first) is dict and type(second) is dict:
        merged = {key: _merged(first[key], item) if key in first else item for key, item in second.items()}
        return merged | {key: item for key, item in first.items() if key not in second}
    pending = (_Substitution, _Joined, _Override)
    waits = type(second) in pending or (type(second) is dict and type(first) in pending)
    return _Override(first, second) if waits else second


class _Parser:
    """The first pass, which reads the text and leaves substitutions in place."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.text
        self._at = 0

    def document(self) -> Hash:
        self._skip(_GAP)
        root = self._object("}" if self._take("{") else "", 0)
        self._skip(_GAP)
        if self._at < len(self._text):
            raise self._error("expected the end of the file")
        return root

    def _place(self) -> Place:
        return Place(self._source, self._at, self._at + 1)

    def _error(self, cause: str) -> PuppetError:
        return PuppetError(f"Not valid HOCON: {cause}", self._place())

    def _skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        self._at = match.end() if match else self._at
        return match

    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _take(self, character: str) -> bool:
        taken = self._next() == character
        self._at += len(character) * taken
        return taken

    def _ends(self, closing: str, first: bool) -> bool:
        """Passes what separates two entries, and tells whether their list has ended."""
        self._skip(_LINE_GAP)
        if not first and self._next() not in (",", "\n", closing):
            raise self._error(f"expected a comma, a new line or {closing or 'the end'}")
        self._skip(_GAP)
        if not first and self._take(","):
            self._skip(_GAP)
        return self._take(closing)

    def _object(self, closing: str, depth: int) -> Hash:
        table: Hash = {}
        while not self._ends(closing, first=not table):
            if re.compile(r'include\s+(?:"|\w+\()').match(self._text, self._at):
                raise PuppetError("muster does not support include in HOCON", self._place())
            key, *inner = self._path()
            self._skip(_GAP)
            if self._next() == "+":
                raise PuppetError("muster does not support += in HOCON", self._place())
            if not (self._take(":") or self._take("=") or self._next() == "{"):
                raise self._error("expected :, = or { after a key (a key with :: in it needs quotes)")
            self._skip(_GAP)
            value = self._value(depth + 1 + len(inner))
            for segment in reversed(inner):
                value = {segment: value}
            table[key] = _merged(table[key], value) if key in table else value
        return table

    def _path(self) -> list[str]:
        parts = []
        while match := self._skip(_KEY_PART):
            parts.append(match[0])
        if not parts:
            raise self._error("expected a key")
        parts[-1] = parts[-1].rstrip()
        segments = [""]
        for part in parts:
            if part == ".":
                segments.append("")
            else:
                segments[-1] += self._unquoted(part) if part.startswith('"') else part
        return segments

    def _unquoted(self, text: str) -> str:
        try:
            return str(json.loads(text))
        except ValueError:
            raise self._error("a string has an invalid escape") from None

    def _value(self, depth: int) -> Value:
        if depth > DEPTH_LIMIT:
            raise PuppetError(f"The data is nested more than {DEPTH_LIMIT} deep", self._place())
        place = self._place()
        parts = []
        while (part := self._part(depth)) is not MISSING:
            parts.append(part)
        if parts and _is_space(parts[-1]):
            parts.pop()
        if not parts:
            raise self._error("expected a value")
        if len(parts) > 1:
            return _Joined(parts, place)
        if type(parts[0]) is not _Bare:
            return parts[0]
        text = parts[0].text
        if re.fullmatch(r"-?\d{1,100}", text):
            return int(text)
        if re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", text):
            return int(float(text)) if float(text).is_integer() else float(text)
        return _WORDS.get(text, text)

    def _part(self, depth: int) -> Value:
        if self._take("{"):
            return self._object("}", depth)
        if self._take("["):
            items: list[Value] = []
            while not self._ends("]", first=not items):
                items.append(self._value(depth + 1))
            return items
        place = self._place()
        match = self._skip(_VALUE_PART)
        if match is None:
            return MISSING
        if match["path"] is not None:
            path = _Parser(Source(self._source.path, match["path"].strip()))._path()
            return _Substitution(tuple(path), bool(match["optional"]), place)
        if match["raw"] is not None:
            return match["raw"]
        return self._unquoted(match[0]) if match["quoted"] else _Bare(match[0])


def _is_space(part: Value) -> bool:
    return type(part) is _Bare and part.text.isspace()


class _Resolver:
    """The second pass, which replaces substitutions with their values, within a limit of work."""

    def __init__(self, source: Source, root: Hash) -> None:
        self._source = source
        self._root = root
        self._work = -len(source.text)

    def resolve(self, value: Value, depth: int) -> Value:
        self._work += 1 + (len(value) >> 6 if type(value) is str else 0)
        if self._work > _WORK_LIMIT:
            raise PuppetError(f"Substitutions in {self._source.path} expand to more than {_WORK_LIMIT:,} values")
        if depth > 2 * DEPTH_LIMIT:
            raise PuppetError(f"A substitution in {self._source.path} needs its own value, or nests too deep")
        if type(value) is dict:
            entries = ((key, self.resolve(item, depth + 1)) for key, item in value.items())
            return {key: item for key, item in entries if item is not MISSING}
        if type(value) is list:
            return [item for each in value if (item := self.resolve(each, depth + 1)) is not MISSING]
        if type(value) is _Override:
            second = self.resolve(value.second, depth + 1)
            if second is not MISSING and type(second) is not dict:
                return second
            first = self.resolve(value.first, depth + 1)
            return first if second is MISSING else _merged(first, second)
        if type(value) is _Substitution:
            return self._substitute(value, depth + 1)
        return self._join(value, depth + 1) if type(value) is _Joined else value

    def _substitute(self, substitution: _Substitution, depth: int) -> Value:
        value: Value = self._root
        for segment in substitution.path:
            value = value if type(value) is dict else self.resolve(value, depth)
            value = value.get(segment, MISSING) if type(value) is dict else MISSING
        if value is MISSING and not substitution.optional:
            raise PuppetError(f"This file has no key {'.'.join(substitution.path)} to substitute", substitution.place)
        return self.resolve(value, depth)

    def _join(self, joined: _Joined, depth: int) -> Value:
        parts = [part for each in joined.parts if (part := self.resolve(each, depth)) is not MISSING]
        non_blank = [part for part in parts if not _is_space(part)]
        if not any(type(part) in (list, dict) for part in non_blank):
            return "".join(map(_part_text, parts))
        if len({type(part) for part in non_blank}) > 1:
            raise PuppetError("Not valid HOCON: an array or object is joined to another kind of value", joined.place)
        result = non_blank[0]
        for part in non_blank[1:]:
            result = result + part if type(part) is list else _merged(result, part)
        return result


def _part_text(part: Value) -> str:
    if type(part) is _Bare:
        return part.text
    return "null" if part is None else ruby_text(part)
