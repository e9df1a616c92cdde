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
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import Final

import orjson

from muster_language.types import ClassType, ResourceType
from muster_language.values import Block, Deferred, Key, Sensitive, Value
from muster_language.values.objects import ObjectValue
from muster_language.values.regexp import Regexp
from muster_model.redaction import REDACTED, Secrets, is_remark

_SHORTEST_GIVEN: Final = 4
_SHORTEST_MADE: Final = 8
"""Shorter text turns up by chance inside other values, so it is followed into them step by step."""
_QUOTED_PART: Final = 8
"""So many characters of a secret in a message are taken for a quotation."""
_AS_THEY_ARE: Final = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS
_WORD: Final = re.compile(r"[^\W_]+")
_REFERENCE: Final = re.compile(r"([A-Z][\w:]*)\[(.*)\]", re.DOTALL)
_FAULT_WORDS: Final = """a an and api argument argumenterror arguments array be by call can cannot change changes
    class compile compiler conversion convert defined did divided earlier else ended error evaluating expected failed
    follow for found frozen function given got has hash implicit in input instance integer into invalid is it its
    keeps keyerror local mean memory method mib more must muster nameerror needs nil nilclass no nomethoderror not
    number of or parse puppet raised redacted ruby runtimeerror s same seconds see sensitive so something state
    stopped string template than that the this to took typeerror undefined value valueerror variable was we when with
    wrong you zerodivisionerror"""
"""What Ruby, Python and our own code say around the words of a module."""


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
        self.note(text, _SHORTEST_GIVEN)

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
        spelling = _in_json(bare)
        if not any(known in spelling for known in self._spellings):
            self._spellings.append(spelling)
        if not self.known:
            self.known = True
            if self.on_first:
                self.on_first()

    def note_sensitive(self, value: Value) -> None:
        """Takes what each Sensitive in the value holds for a secret."""
        for part in _parts(value):
            if type(part) is Sensitive:
                for text in _sensitive_texts(part.value):
                    if not is_remark(text):
                        self.note(text, _SHORTEST_GIVEN)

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
            written = orjson.dumps(value, _unless_sensitive, _AS_THEY_ARE)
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
        found = {secret for secret in long if _in_json(secret) in values}
        found.update(secret.strip() for secret in self.short if _is_a_value(secret, values))
        all_tags = "\n".join(tags)
        found.update(secret for secret in long if len(secret) >= _SHORTEST_MADE and secret.lower() in all_tags)
        files = [secret for secret in long if secret in found and "\n" in secret]
        for secret in files:
            values = values.replace(_in_json(secret), b"")
        return listed.union(found.difference(files), *(self._passages(secret, values) for secret in files))

    def _passages(self, secret: str, public_values: bytes) -> list[str]:
        """Whoever hides a text hides each of its lines too, so a secret file's ordinary lines are left out."""
        lines = secret.splitlines(keepends=True)
        strange = _strange_lines(secret, self.public_sides.get(secret, ""))
        kept = {line for line in strange if len(line) < _SHORTEST_MADE or _in_json(line) not in public_values}
        runs = ("".join(run).strip() for is_kept, run in groupby(lines, lambda line: line.strip() in kept) if is_kept)
        passages = [run for run in runs if len(run) >= _SHORTEST_MADE or self._has_short_secret(run)]
        return passages or [secret]

    def _has_short_secret(self, passage: str) -> bool:
        return len(passage) >= _SHORTEST_GIVEN and any(short in passage for short in self.short)


class Derivation:
    """One step that makes values out of others, such as a call. It looks at its inputs only when it must."""

    __slots__ = ("_opens", "_public", "_searched", "_secrets", "_unsorted", "read_code", "secret")

    def __init__(self, secrets: CompileSecrets, inputs: Value = None, opens: bool = False) -> None:
        """`opens` says that the step is a module's own code, which can unwrap a Sensitive."""
        self._secrets = secrets
        self._opens = opens
        self._unsorted = [inputs]
        self._searched = 0
        self._public: set[str] = set()
        self.secret: set[str] = set()
        """The inputs that are secret, as of the last `has_secret`."""
        self.read_code: Callable[[], str] | None = None
        """Gives the step's source, whose literals are public."""

    def use(self, value: Value) -> None:
        self._unsorted.append(value)

    def has_secret(self) -> bool:
        if not self._secrets.known:
            return False
        if not self.secret and not self._secrets.may_be_in(self._unsorted[self._searched :]):
            self._searched = len(self._unsorted)
            return False
        for part in _parts(self._unsorted):
            if isinstance(part, str):
                (self.secret if self._secrets.holds(part) else self._public).add(part)
            elif self._opens:
                self._secrets.note_sensitive(part)
                self.secret.update(text for text in _sensitive_texts(part.value) if text.strip())
        self._unsorted, self._searched = [], 0
        return bool(self.secret)

    def made(self, value: Value) -> None:
        if value is None or type(value) is bool:
            return
        if type(value) is Sensitive:
            self._secrets.note_sensitive(value)
        if not self.has_secret():
            return
        new = {part for part in _parts(value) if type(part) is str} - self._public - self.secret
        if new:
            public, secret = self._sides()
            for text in sorted(new):
                if not _is_public(text.strip(), public, secret):
                    self._secrets.note(text)
                    if "\n" in text:
                        self._secrets.public_sides[text.strip()] = public

    def watched(self, block: Block | None) -> Block | None:
        """What the step hands to a lambda is made by it, and what the lambda gives back is one more input."""
        if block is None:
            return None

        def call(arguments: list[Value]) -> Value:
            self.made(arguments)
            result = block.call(arguments)
            self.use(result)
            return result

        return Block(call, block.least, block.most, block.parameter_count, block.source)

    def censored(self, message: str) -> str:
        """What a module says, less all from the first to the last word that it may have made from a secret."""
        if not self.has_secret():
            return message
        public, _ = self._sides()
        words = set(_WORD.findall(f"{public} {_FAULT_WORDS}".lower()))
        message = self._secrets.blank(message)
        strange = [
            each for each in re.finditer(r"\S+", message) if not words.issuperset(_WORD.findall(each[0].lower()))
        ]
        return f"{message[: strange[0].start()]}{REDACTED}{message[strange[-1].end() :]}" if strange else message

    def _sides(self) -> tuple[str, str]:
        """All that went in as two texts: the public side, and the secret one."""
        public, secret = [*self._public], []
        code = self.read_code() if self.read_code else ""
        for text in [*self.secret, code]:
            for found in self._secrets.found_in(text):
                secret.append(found)
                text = text.replace(found, "\0")
            public.append(text)
        return "\0".join(public), "\0".join(secret)


def _is_public(text: str, public: str, secret: str) -> bool:
    """Whether a step had this text from the public side of its inputs."""
    if len(text) < 2:
        return False
    if text in secret:
        # The name of a field, in secret JSON or YAML.
        return text.isidentifier() and re.search(rf"""(?m)(["']){text}\1\s*:|^\s*{text}:\s""", secret) is not None
    if reference := _REFERENCE.fullmatch(text):
        return reference[1].lower() in public.lower() and _is_public(reference[2], public, secret)
    if len(text) < _SHORTEST_GIVEN:
        return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", public) is not None and not text.isdigit()
    return text in public


def _parts(value: Value) -> Iterator[str | Sensitive]:
    """The text of each key and scalar in a value, and each Sensitive unopened."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        kind = type(value)
        if kind is str or kind is Sensitive:
            yield value
        elif kind is list or kind is tuple:
            waiting += value
        elif kind is dict:
            waiting += value
            waiting += value.values()
        elif value is not None and kind is not bool:
            waiting.append(_content(value))


def _content(value: Value) -> Value:
    match value:
        case float():
            return [str(value), orjson.dumps(value).decode()]
        case Key():
            return value.value
        case Deferred():
            return value.arguments
        case ObjectValue():
            return list(value.values.values())
        case Regexp():
            return [value.source, value.portable_source()]
        case ResourceType():
            return value.title
        case ClassType():
            return value.class_name
    # Without a text of its own, it is one of the compiler's objects, such as a view of facts.
    kind: type = type(value)
    return str(value) if _has_text(kind) else None


@cache
def _has_text(kind: type) -> bool:
    return kind is int or any("__str__" in vars(base) for base in kind.__mro__[:-1])


def _sensitive_texts(value: Value) -> Iterator[str]:
    """The keys of a Sensitive hash are names such as `user`, and no secrets."""
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from _sensitive_texts(item)
    elif type(value) is not Deferred:
        for part in _parts(value):
            yield from _sensitive_texts(part.value) if type(part) is Sensitive else [str(part)]


def _unless_sensitive(value: Value) -> Value:
    if type(value) is Sensitive:
        raise TypeError
    return _content(value)


def _in_json(text: str) -> bytes:
    try:
        return orjson.dumps(text)[1:-1]
    except TypeError:
        return text.encode(errors="surrogatepass")


def _is_a_value(text: str, values: bytes) -> bool:
    spelling = _in_json(text)
    is_number = text.lstrip("-")[:1].isdigit() and re.search(rb"[\[,:]%b[,\]}]" % re.escape(spelling), values)
    return bool(is_number) or b'"%b"' % spelling in values


@lru_cache(maxsize=64)
def _strange_lines(text: str, public: str) -> frozenset[str]:
    """The lines with more in them than the words of a template and of its public variables."""
    words = set(_WORD.findall(public))
    lines = set(map(str.strip, text.splitlines()))
    return frozenset(line for line in lines if not (public and words.issuperset(_WORD.findall(line))))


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
