"""Decides which of the texts that a step makes are secret."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from muster_language.code.value_texts import sensitive_texts, text_parts
from muster_language.values import Block, Sensitive, Value
from muster_model.redaction import REDACTED

if TYPE_CHECKING:
    from muster_language.code.secrets import CompileSecrets

SHORTEST_GIVEN: Final = 4
"""A decrypted or Sensitive text of this length is recognised inside any other."""
WORD: Final = re.compile(r"[^\W_]+")
_REFERENCE: Final = re.compile(r"([A-Z][\w:]*)\[(.*)\]", re.DOTALL)
_FAULT_WORDS: Final = """a an and api argument argumenterror arguments array be by call can cannot change changes
    class compile compiler conversion convert defined did divided earlier else ended error evaluating expected failed
    follow for found frozen function given got has hash implicit in input instance integer into invalid is it its
    keeps keyerror local mean memory method mib more must muster nameerror needs nil nilclass no nomethoderror not
    number of or parse puppet raised redacted ruby runtimeerror s same seconds see sensitive so something state
    stopped string template than that the this to took typeerror undefined value valueerror variable was we when with
    wrong you zerodivisionerror"""
"""What Ruby, Python and our own code say around the words of a module."""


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
        for part in text_parts(self._unsorted):
            if isinstance(part, str):
                (self.secret if self._secrets.holds(part) else self._public).add(part)
            elif self._opens:
                self._secrets.note_sensitive(part)
                self.secret.update(text for text in sensitive_texts(part.value) if text.strip())
        self._unsorted, self._searched = [], 0
        return bool(self.secret)

    def made(self, value: Value) -> None:
        if value is None or type(value) is bool:
            return
        if type(value) is Sensitive:
            self._secrets.note_sensitive(value)
        if not self.has_secret():
            return
        new = {part for part in text_parts(value) if type(part) is str} - self._public - self.secret
        if new:
            public, secret = self._sides()
            for text in sorted(new):
                if not _is_public(text.strip(), public, secret):
                    self._secrets.note(text)
                    if "\n" in text:
                        self._secrets.note_public_side(text, public)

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
        words = set(WORD.findall(f"{public} {_FAULT_WORDS}".lower()))
        message = self._secrets.blank(message)
        strange = [each for each in re.finditer(r"\S+", message) if not words.issuperset(WORD.findall(each[0].lower()))]
        return f"{message[: strange[0].start()]}{REDACTED}{message[strange[-1].end() :]}" if strange else message

    def _sides(self) -> tuple[str, str]:
        """All that went in as two texts: the public side, and the secret one."""
        public, secret = sorted(self._public), []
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
    if len(text) < SHORTEST_GIVEN:
        return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", public) is not None and not text.isdigit()
    return text in public
