"""Reads a type from text, as in a function's signature, without the evaluator."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.base import PType
from muster_language.types.core import core_type
from muster_language.values import DEFAULT, Hash, Value, make_hash
from muster_language.values.numbers import parse_number
from muster_language.values.regexp import Regexp

_TOKEN: Final = re.compile(
    r"""(?:::)?[A-Za-z_]\w*(?:::\w+)*|=>|-?[0-9][\w.]*(?:-[0-9]+)?|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|/(?:\\.|[^/\\])*/|\S""",
    re.DOTALL,
)
_WORDS: Final = {"default": DEFAULT, "true": True, "false": False, "undef": None}
_MAX_DEPTH: Final = 100


@lru_cache(maxsize=2048)
def parse_core_type(text: str) -> PType:
    return parse_type(text, core_type)


def parse_type(text: str, named: Callable[[str], PType | None]) -> PType:
    """Reads a type whose parameters are literals. `named` gives the type that a name stands for."""
    reader = _Reader(text, named)
    result = reader.value(0)
    if reader.tokens or not isinstance(result, PType):
        raise reader.fault()
    return result


class _Reader:
    """A parser of one type's text, over its tokens in reverse."""

    def __init__(self, text: str, named: Callable[[str], PType | None]) -> None:
        self.text = text
        self.named = named
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]

    def fault(self) -> PuppetError:
        return PuppetError(f"'{self.text[:200]}' is not a valid type")

    def take(self, token: str) -> bool:
        if not self.tokens or self.tokens[-1] != token:
            return False
        self.tokens.pop()
        return True

    def value(self, depth: int) -> Value:
        if not self.tokens or depth > _MAX_DEPTH:
            raise self.fault()
        token = self.tokens.pop()
        first = token[0]
        if first == "[":
            return self.items("]", depth)
        if first == "{":
            entries = self.items("}", depth)
            if len(entries) > 1 or not all(type(entry) is dict for entry in entries):
                raise self.fault()
            return entries[0] if entries else {}
        if first in "'\"/" and len(token) > 1:
            escapes = "/" if first == "/" else first + "\\"
            text = re.sub(r"\\(.)", lambda match: match[1] if match[1] in escapes else match[0], token[1:-1])
            return Regexp(text) if first == "/" else text
        if token.lstrip(":")[:1].isupper():
            ptype = self.named(token)
            if ptype is None:
                raise PuppetError(f"Unknown type {token}")
            return ptype.parameterize(self.items("]", depth)) if self.take("[") else ptype
        if first.islower():
            return _WORDS.get(token, token)
        number = parse_number(token)
        if number is None:
            raise self.fault()
        return number

    def items(self, closing: str, depth: int) -> list[Value]:
        """Reads values up to `closing`. A run of `key => value` makes one hash."""
        items: list[Value] = []
        open_hash: Hash | None = None
        while not self.take(closing):
            item = self.value(depth + 1)
            if self.take("=>"):
                if open_hash is None:
                    open_hash = {}
                    items.append(open_hash)
                open_hash |= make_hash([(item, self.value(depth + 1))])
            else:
                open_hash = None
                items.append(item)
            if not self.take(",") and self.tokens[-1:] != [closing]:
                raise self.fault()
        return items
