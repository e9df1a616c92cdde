"""Follows secrets through a compile, so that what code makes from one is known to be secret too.

Values stay plain strings and numbers, so secrecy goes by their text: a value is secret if it is one of the known
texts, or has one of the longer ones in it. Copying a secret, or putting text around it, therefore needs no
bookkeeping. Every other step that makes a value is a `Derivation`: if a secret went in, each text that comes out is
added to the known ones, unless the step can be seen to have had it from somewhere public. The rule knows nothing of
what a step does, so it holds for any encoding or hash, and for Ruby.

Until a compile meets its first secret, `known` is false and nothing else here runs.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import compress, count, groupby
from typing import Final

from muster_language.code.derivation import SHORTEST_GIVEN, WORD, Derivation
from muster_language.code.value_texts import as_json, in_json, sensitive_texts, text_parts
from muster_language.values import Sensitive, Value
from muster_model.redaction import REDACTED, Secrets, is_remark

SHORTEST_MADE: Final = 8
"""Shorter text that code has made turns up by chance inside other values, so it is followed into them step by step."""
_QUOTED_PART: Final = 8
"""So many characters of a secret in a message are taken for a quotation."""


class CompileSecrets(Secrets):
    """The texts that are secret in one compile. Iterating gives those that were decrypted or collected."""

    def __init__(self) -> None:
        super().__init__()
        self.known = False
        self.on_first: Callable[[], None] | None = None
        self.short: set[str] = set()
        """The secrets that can't be recognised inside a longer text. Whoever joins one to other text notes that."""
        self._all: set[str] = set()
        self._long: list[str] = []
        self._public_sides: dict[str, str] = {}
        self._blanker: _Blanker | None = None
        self._spellings: list[bytes] = []
        """The JSON of a value that holds a secret has one of these in it."""

    def add(self, text: str, *, by_line: bool = True) -> None:
        super().add(text, by_line=by_line)
        self.note(text, SHORTEST_GIVEN)

    def note(self, text: str, shortest: int = SHORTEST_MADE) -> None:
        """Takes text that code has made for a secret."""
        bare = text.strip()
        if not bare:
            return
        if len(bare) < shortest:
            self.short.update((text, bare))
        elif bare not in self._all or bare in self.short:
            self._long.append(bare)
            self.short.discard(bare)
        self._all.add(bare)
        spelling = in_json(bare)
        if not any(known in spelling for known in self._spellings):
            self._spellings.append(spelling)
        if not self.known:
            self.known = True
            if self.on_first:
                self.on_first()

    def note_public_side(self, text: str, public: str) -> None:
        """For a text of several lines that a step has made, what that step had that is public."""
        self._public_sides[text.strip()] = public

    def note_sensitive(self, value: Value) -> None:
        """Takes what each Sensitive in the value holds for a secret."""
        for part in text_parts(value):
            if type(part) is Sensitive:
                for text in sensitive_texts(part.value):
                    if not is_remark(text):
                        self.note(text, SHORTEST_GIVEN)

    def derive(self, sources: Value, result: Value) -> None:
        """For a step of the language itself, which can't see into a Sensitive."""
        if self.known:
            Derivation(self, sources).made(result)

    def joined(self, pieces: list[str]) -> str:
        text = "".join(pieces)
        if self.short and not self.short.isdisjoint(pieces):
            self.note(text)
        return text

    def holds(self, text: str) -> bool:
        return text.strip() in self._all or any(map(text.__contains__, self._long))

    def may_be_in(self, value: Value) -> bool:
        """Nearly always the answer is no, and searching the value's JSON finds that far sooner than walking it."""
        try:
            written = as_json(value)
        except TypeError:
            return True
        return any(map(written.__contains__, self._spellings))

    def found_in(self, text: str) -> list[str]:
        """The secrets that make a text secret, longest first."""
        if text.strip() in self._all:
            return [text.strip()]
        return sorted((secret for secret in self._long if secret in text), key=len, reverse=True)

    def within(self, text: str) -> bool:
        return self.holds(text) or super().within(text)

    def blank(self, text: str) -> str:
        """A message may quote a secret cut short, escaped or in another case, so parts of one go too."""
        if not self.known:
            return text
        sizes = (len(self._texts), len(self._all), len(self._long))
        if self._blanker is None or self._blanker.sizes != sizes or self._blanker.longest < len(text):
            self._blanker = _Blanker(sizes, 2 * len(text), self, self._all, self._long)
        return self._blanker.blank(text)

    def blank_source(self, text: str) -> str:
        """Code with its secrets struck out, and every other character in its place."""
        for secret in self.found_in(text):
            text = text.replace(secret, re.sub(".", "*", secret))
        return text

    def shown_in(self, values: bytes, tags: str) -> set[str]:
        """The texts to hide wherever some finished values, given as JSON, are shown."""
        listed = set(self)
        long = sorted(set(self._long) - listed, key=len, reverse=True)
        found = {secret for secret in long if in_json(secret) in values}
        found.update(secret.strip() for secret in self.short if _is_a_value(secret, values))
        found.update(secret for secret in long if len(secret) >= SHORTEST_MADE and secret.lower() in tags)
        files = [secret for secret in long if secret in found and "\n" in secret]
        for secret in files:
            values = values.replace(in_json(secret), b"")
        return listed.union(found.difference(files), *(self._passages(secret, values) for secret in files))

    def _passages(self, secret: str, public_values: bytes) -> list[str]:
        """Whoever hides a text hides each of its lines too, so a secret file's ordinary lines are left out."""
        lines = secret.splitlines(keepends=True)
        bare = list(map(str.strip, lines))
        strange = _strange_lines(set(bare), self._public_sides.get(secret, ""))
        kept = {line for line in strange if len(line) < SHORTEST_MADE or in_json(line) not in public_values}
        places = compress(count(), map(kept.__contains__, bare))
        # Lines that follow each other are equally far from their turn among the kept ones.
        groups = groupby(enumerate(places), lambda numbered: numbered[1] - numbered[0])
        runs = ("".join([lines[place] for _, place in group]).strip() for _, group in groups)
        passages = [run for run in runs if len(run) >= SHORTEST_MADE or self._has_short_secret(run)]
        return passages or [secret]

    def _has_short_secret(self, passage: str) -> bool:
        return len(passage) >= SHORTEST_GIVEN and any(short in passage for short in self.short)


class _Blanker:
    """Takes a compile's secrets out of messages, for as long as it has just as many."""

    def __init__(
        self, sizes: tuple[int, ...], longest: int, given: Iterable[str], every: Iterable[str], long: list[str]
    ) -> None:
        self.sizes = sizes
        self.longest = longest
        """The length of the longest message that it serves. Most secret files can't be whole in one."""
        self._whole = Secrets(given)
        for secret in every:
            if len(secret) <= longest:
                self._whole.add(secret, by_line=False)
        lines = [secret for secret in long if "\n" not in secret]
        self._lines = _plainly("\0".join(lines))
        self._starts = [(each[:12], json.dumps(each[:12])[1:-1], each) for each in long if "\n" in each]
        self._short = Secrets(secret.lower() for secret in lines if len(secret) < _QUOTED_PART)

    def blank(self, text: str) -> str:
        started = [_plainly(each) for start, escaped, each in self._starts if start in text or escaped in text]
        return self._short.blank(_without_parts(self._whole.blank(text), "\0".join([self._lines, *started])))


def _is_a_value(text: str, values: bytes) -> bool:
    spelling = in_json(text)
    is_number = text.lstrip("-")[:1].isdigit() and re.search(rb"[\[,:]%b[,\]}]" % re.escape(spelling), values)
    return bool(is_number) or b'"%b"' % spelling in values


def _strange_lines(lines: set[str], public: str) -> set[str]:
    """The lines with more in them than the words of a template and of its public variables."""
    if not public:
        return lines
    parts = public.split("\0")
    lines = lines - _lines(max(parts, key=len))
    strange = frozenset[str]().union(*map(_words, lines))
    for part in parts:
        strange -= _words(part)
    return {line for line in lines if not strange.isdisjoint(_words(line))}


@lru_cache(maxsize=64)
def _lines(template: str) -> frozenset[str]:
    return frozenset(map(str.strip, template.splitlines()))


@lru_cache(maxsize=2048)
def _words(text: str) -> frozenset[str]:
    """Most of a file's lines, and of what went into it, are the same for each node."""
    return frozenset(WORD.findall(text))


def _plainly(text: str) -> str:
    return text.replace("\\", "").lower()


def _may_quote(message: str, secrets: str) -> bool:
    """Every stretch of `_QUOTED_PART` characters has one of the shorter ones that are tried here in it."""
    return any(message[start : start + _QUOTED_PART - 2] in secrets for start in range(0, len(message) - 5, 3))


def _without_parts(message: str, secrets: str) -> str:
    if message.isascii() and not _may_quote(_plainly(message), secrets):
        return re.sub("\0+", REDACTED, message)
    places = [at for at, character in enumerate(message) if character != "\\"]
    bare = "".join(message[at].lower()[0] for at in places)
    shown = list(message)
    for start in range(len(bare) - _QUOTED_PART + 1):
        if bare[start : start + _QUOTED_PART] in secrets:
            first, end = places[start], places[start + _QUOTED_PART - 1] + 1
            shown[first:end] = "\0" * (end - first)
    return re.sub("\0+", REDACTED, "".join(shown))
