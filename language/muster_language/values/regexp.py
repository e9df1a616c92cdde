"""Regular expressions with Ruby's syntax and behaviour, under a limit of time.

`regexp_syntax` translates each pattern to Python's syntax, and works out the longest text on which even its worst
backtracking is quick. Up to that length a search runs on `re`, which is fast but can't be interrupted. A longer text,
or syntax that `re` lacks, goes to the `regex` library with a timeout.
"""

import re
import time
from collections.abc import Callable, Container
from functools import lru_cache
from typing import Any, Final, TypeAlias

from muster_language.errors import PuppetError
from muster_language.values.regexp_syntax import translate

Match: TypeAlias = re.Match[str]
"""A match of `re` or of `regex`, which has the same methods but is no subclass."""

MATCH_SECONDS: Final = 2.0
"""The processor time that one search, substitution or split may take."""

_REMEMBERED_VERDICTS: Final = 512
_REMEMBERED_LENGTH: Final = 256
_ESCAPED: Final = str.maketrans(
    {character: "\\" + character for character in "[]{}()|-*.\\?+^$# "}
    | {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\f": "\\f", "\v": "\\v"}
)
_REPLACEMENT_ESCAPE: Final = r"\\(k<[^>]*>|[0-9&`'+\\])"


def escape(text: str) -> str:
    """A pattern that matches just `text`."""
    return text.translate(_ESCAPED)


class _Engine:
    """A translated pattern, compiled on demand for `re` and for `regex`."""

    __slots__ = ("bounded", "quick", "safe_length", "source", "translation", "verdicts")

    def __init__(self, source: str, flags: str) -> None:
        self.source = source
        self.translation = translate(source, flags)
        self.safe_length = -1 if self.translation.extended else self.translation.safe_length
        self.quick: re.Pattern[str] | None = None
        self.bounded: Any = None
        self.verdicts: dict[str, bool] = {}

    def search(self, text: str, position: int = 0) -> Match | None:
        if len(text) <= self.safe_length:
            if self.quick is not None:
                return self.quick.search(text, position)
            try:
                self.quick = re.compile(self.translation.pattern, re.MULTILINE)
            except re.error:
                self.safe_length = -1
            return self.search(text, position)
        if self.bounded is None:
            self.bounded = self.compile_bounded()
        try:
            match: Match | None = self.bounded.search(text, position, timeout=MATCH_SECONDS)
        except TimeoutError:
            raise self.too_slow(text) from None
        except MemoryError:
            raise PuppetError(f"The regular expression /{self.source[:200]}/ recurses without end") from None
        return match

    def compile_bounded(self) -> Any:
        import regex

        try:
            return regex.compile(self.translation.pattern, regex.MULTILINE | regex.VERSION0)
        except (regex.error, RecursionError) as error:
            raise PuppetError(f"/{self.source[:200]}/ is not a valid regular expression: {error}") from None

    def too_slow(self, text: str) -> PuppetError:
        return PuppetError(
            f"The regular expression /{self.source[:200]}/ did not finish on a text of {len(text)} characters "
            f"within the limit of {MATCH_SECONDS:g} seconds",
            hint="A repeat inside a repeat, as in (a+)+, can try endlessly many ways to match.",
        )


_engine: Final = lru_cache(maxsize=4096)(_Engine)


def _is_valid(source: str) -> bool:
    try:
        _engine(source, "")
    except PuppetError:
        return False
    return True


def _flag_group(order: str, flags: Container[str], source: str) -> str:
    """`(?on-off:source)`, with the letters in the given order."""
    on = "".join(flag for flag in order if flag in flags)
    off = "".join(flag for flag in order if flag not in flags)
    return f"(?{on}-{off}:{source})" if off else f"(?{on}:{source})"


class Regexp:
    """A regular expression. `flags` are Ruby's letters: i, m (a dot matches a newline) and x."""

    __slots__ = ("_engine", "flags", "source")

    def __init__(self, source: str, flags: str = "") -> None:
        self.source = source
        self.flags = "".join(flag for flag in "mix" if flag in flags) if flags else ""
        self._engine = _engine(source, self.flags)

    def __hash__(self) -> int:
        return hash(self.source)

    def __eq__(self, other: object) -> bool:
        return type(other) is Regexp and self.source == other.source and self.flags == other.flags

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return Regexp, (self.source, self.flags)

    def __repr__(self) -> str:
        """The pattern between slashes."""
        return f"/{self._escaped_source()}/{self.flags}"

    def __str__(self) -> str:
        """Puppet's text, which spells out the flags once Ruby has fixed the pattern's encoding."""
        return f"/{self.embedded()}/" if self.flags or self._is_unicode() else repr(self)

    def portable_source(self) -> str:
        """The pattern as Puppet passes it on, with its flags inside it."""
        if not self.flags and not self._is_unicode():
            return self.source
        return _flag_group("imx", self.flags, self.source)

    def _is_unicode(self) -> bool:
        escapes = re.findall(r"(?s)\\(?:([pP]\{|u(?!00[0-7]|\{[0-7]?\w\})|x[89a-fA-F]\w)|.)", self.source)
        return not self.source.isascii() or any(escapes)

    def _escaped_source(self) -> str:
        def shown(match: Match) -> str:
            found = match[0]
            if found[0] == "\\":
                return found
            return "\\/" if found == "/" else f"\\x{ord(found):02X}"

        return re.sub(r"(?s)\\.|[/\x00-\x08\x0e-\x1f\x7f]", shown, self.source)

    def embedded(self) -> str:
        """The pattern as a group that carries its flags, which is Ruby's `to_s`."""
        flags = set(self.flags)
        source = self._escaped_source()
        # Ruby moves flags that hold for the whole pattern into the group that it adds.
        while options := re.match(r"\(\?([mix]*)(?:-([mix]*))?([:)])", source):
            rest = source[options.end() :]
            if options[3] == ":":
                if not (rest.endswith(")") and _is_valid(rest[:-1])):
                    return _flag_group("mix", self.flags, self._escaped_source())
                rest = rest[:-1]
            flags = (flags | set(options[1])) - set(options[2] or "")
            source = rest
            if options[3] == ":":
                break
        return _flag_group("mix", flags, source)

    def search(self, text: str, position: int = 0) -> Match | None:
        return self._engine.search(text, position)

    def test(self, text: str) -> bool:
        """Whether the pattern is found. Answers are remembered, since types check the same values in each compile."""
        verdicts = self._engine.verdicts
        verdict = verdicts.get(text)
        if verdict is None:
            verdict = self._engine.search(text) is not None
            if len(text) <= _REMEMBERED_LENGTH:
                if len(verdicts) >= _REMEMBERED_VERDICTS:
                    verdicts.clear()
                verdicts[text] = verdict
        return verdict

    def find_all(self, text: str) -> list[Match]:
        engine = self._engine
        deadline = time.process_time() + MATCH_SECONDS if len(text) > engine.safe_length else None
        matches = []
        position = 0
        while position <= len(text) and (match := engine.search(text, position)):
            matches.append(match)
            position = match.end()
            if position == match.start():
                position += 1
            if deadline is not None and time.process_time() > deadline:
                raise engine.too_slow(text)
        return matches

    def split(self, text: str) -> list[str]:
        """The fields between matches, with what groups captured, and without empty fields at the end."""
        fields = []
        start = 0
        for match in self.find_all(text):
            if match.end() > start:
                fields.append(text[start : match.start()])
                fields += [group for group in match.groups() if group is not None]
                start = match.end()
        fields.append(text[start:])
        while fields and not fields[-1]:
            fields.pop()
        return fields

    def substitute(self, text: str, replacement: str | Callable[[Match], str], every: bool = False) -> str:
        matches = self.find_all(text) if every else filter(None, [self.search(text)])
        parts: list[str] = []
        start = 0
        for match in matches:
            new = self._expand(replacement, match) if isinstance(replacement, str) else replacement(match)
            parts += (text[start : match.start()], new)
            start = match.end()
        return "".join(parts) + text[start:]

    def _expand(self, template: str, match: Match) -> str:
        if "\\" not in template:
            return template
        return re.sub(_REPLACEMENT_ESCAPE, lambda found: self._referred(found[1], match) or "", template)

    def _referred(self, reference: str, match: Match) -> str | None:
        names = self._engine.translation.names
        if reference in "0&":
            return match[0]
        if reference.isdigit():
            return None if names or int(reference) > len(match.groups()) else match[int(reference)]
        if reference == "`":
            return match.string[: match.start()]
        if reference == "'":
            return match.string[match.end() :]
        if reference == "\\":
            return "\\"
        if reference == "+":
            groups = list(match.groups())
        elif reference[2:-1] in names:
            groups = [match[number] for number in names[reference[2:-1]]]
        else:
            raise PuppetError(f"The replacement uses \\{reference}, but {self!r} has no group of that name")
        return next((group for group in reversed(groups) if group is not None), None)
