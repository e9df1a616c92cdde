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
from itertools import groupby
from typing import Final

from muster_language.code.derivation import SHORTEST_GIVEN, WORD, Derivation
from muster_language.code.value_texts import as_json, in_json, sensitive_texts, text_parts
from muster_language.values import Sensitive, Value
from muster_model.redaction import REDACTED, Secrets, is_remark

_SHORTEST_MADE: Final = 8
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
        self.public_sides: dict[str, str] = {}
        """For a text of several lines that a step has made, what that step had that is public."""
        self._spellings: list[bytes] = []
        """The JSON of a value that holds a secret has one of these in it."""

    def add(self, text: str, *, by_line: bool = True) -> None:
        super().add(text, by_line=by_line)
        self.note(text, SHORTEST_GIVEN)

    def note(self, text: str, shortest: int = _SHORTEST_MADE) -> None:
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
        whole = Secrets(self)
        for secret in self._all:
            whole.add(secret, by_line=False)
        lines = [secret for secret in self._long if "\n" not in secret]
        started = [each for each in self._long if each[:12] in text or json.dumps(each[:12])[1:-1] in text]
        text = _without_parts(whole.blank(text), "\0".join(lines + started))
        return Secrets(secret.lower() for secret in lines if len(secret) < _QUOTED_PART).blank(text)

    def blank_source(self, text: str) -> str:
        """Code with its secrets struck out, and every other character in its place."""
        for secret in self.found_in(text):
            text = text.replace(secret, re.sub(".", "*", secret))
        return text

    def shown_in(self, values: bytes, tags: Iterable[str]) -> set[str]:
        """The texts to hide wherever some finished values, given as JSON, are shown."""
        listed = set(self)
        long = sorted(set(self._long) - listed, key=len, reverse=True)
        found = {secret for secret in long if in_json(secret) in values}
        found.update(secret.strip() for secret in self.short if _is_a_value(secret, values))
        all_tags = "\n".join(tags)
        found.update(secret for secret in long if len(secret) >= _SHORTEST_MADE and secret.lower() in all_tags)
        files = [secret for secret in long if secret in found and "\n" in secret]
        for secret in files:
            values = values.replace(in_json(secret), b"")
        return listed.union(found.difference(files), *(self._passages(secret, values) for secret in files))

    def _passages(self, secret: str, public_values: bytes) -> list[str]:
        """Whoever hides a text hides each of its lines too, so a secret file's ordinary lines are left out."""
        lines = secret.splitlines(keepends=True)
        strange = _strange_lines(secret, self.public_sides.get(secret, ""))
        kept = {line for line in strange if len(line) < _SHORTEST_MADE or in_json(line) not in public_values}
        runs = ("".join(run).strip() for is_kept, run in groupby(lines, lambda line: line.strip() in kept) if is_kept)
        passages = [run for run in runs if len(run) >= _SHORTEST_MADE or self._has_short_secret(run)]
        return passages or [secret]

    def _has_short_secret(self, passage: str) -> bool:
        return len(passage) >= SHORTEST_GIVEN and any(short in passage for short in self.short)


def _is_a_value(text: str, values: bytes) -> bool:
    spelling = in_json(text)
    is_number = text.lstrip("-")[:1].isdigit() and re.search(rb"[\[,:]%b[,\]}]" % re.escape(spelling), values)
    return bool(is_number) or b'"%b"' % spelling in values


@lru_cache(maxsize=64)
def _strange_lines(text: str, public: str) -> frozenset[str]:
    """The lines with more in them than the words of a template and of its public variables."""
    words = set(WORD.findall(public))
    lines = set(map(str.strip, text.splitlines()))
    return frozenset(line for line in lines if not (public and words.issuperset(WORD.findall(line))))


def _without_parts(message: str, secrets: str) -> str:
    secrets = secrets.replace("\\", "").lower()
    places = [at for at, character in enumerate(message) if character != "\\"]
    bare = "".join(message[at].lower()[0] for at in places)
    shown = list(message)
    for start in range(len(bare) - _QUOTED_PART + 1):
        if bare[start : start + _QUOTED_PART] in secrets:
            first, end = places[start], places[start + _QUOTED_PART - 1] + 1
            shown[first:end] = "\0" * (end - first)
    return re.sub("\0+", REDACTED, "".join(shown))
