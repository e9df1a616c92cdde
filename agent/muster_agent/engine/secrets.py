"""Keeps secret text out of all that a run says."""

import re
from collections.abc import Iterable

from muster_language.values import Sensitive, Value

REDACTED = "[redacted]"
_SHORT = 6
"""Text shorter than this turns up by chance inside other words, so it is hidden only where it stands alone."""


class Secrets:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        for text in texts:
            self.add(text)

    def add(self, value: Value) -> None:
        """Takes each string in the value for a secret."""
        if type(value) is Sensitive:
            self.add(value.value)
        elif type(value) in (list, dict):
            for item in value.values() if type(value) is dict else value:
                self.add(item)
        elif type(value) is str and (text := value.strip()) and text not in self._texts:
            # A message may quote the text with escapes, or show just one line of it.
            lines = (line.strip() for line in text.splitlines())
            self._texts.update((text, repr(text)[1:-1]), (line for line in lines if len(line) >= 2 * _SHORT))
            self._pattern = None

    def hide(self, text: str) -> str:
        if not any(secret in text for secret in self._texts):
            return text
        if self._pattern is None:
            choices = (
                re.escape(secret) if len(secret) >= _SHORT else rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])"
                for secret in sorted(self._texts, key=len, reverse=True)
            )
            self._pattern = re.compile("|".join(choices))
        return self._pattern.sub(REDACTED, text)

    def within(self, text: str) -> bool:
        return self.hide(text) != text

    def unwrap(self, value: Value) -> tuple[Value, bool]:
        """The value without its Sensitive wrappers, and whether it had any. What they held is noted as secret."""
        if type(value) is Sensitive:
            self.add(value)
            return self.unwrap(value.value)[0], True
        if type(value) is list:
            items = [self.unwrap(item) for item in value]
            return [item for item, _ in items], any(secret for _, secret in items)
        if type(value) is dict:
            items, secret = self.unwrap(list(value.values()))
            return dict(zip(value, items, strict=True)), secret
        return value, False
