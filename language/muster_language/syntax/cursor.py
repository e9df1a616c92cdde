"""The parser's position among the tokens."""

from typing import Final

from muster_language.errors import Place, PuppetError, Source
from muster_language.syntax.tokens import Token

_DESCRIPTIONS: Final = {
    "END": "the end of the file",
    "STRING": "a string",
    "HEAD": "a string",
    "MIDDLE": "the end of the interpolation",
    "TAIL": "the end of the interpolation",
    "HEREDOC": "a heredoc",
    "REGEX": "a regular expression",
    "TEXT": "the template's text",
}


class Cursor:
    """A list of tokens and a position in it, with the errors that point there."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self.source = source
        self.tokens = tokens
        self.at = 0
        self.kind = tokens[0][0]
        """The kind of the next token."""

    def take(self) -> Token:
        at = self.at
        self.at = at + 1
        self.kind = self.tokens[at + 1][0]
        return self.tokens[at]

    def skip(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.at += 1
        self.kind = self.tokens[self.at][0]
        return True

    def expect(self, kind: str, wanted: str | None = None) -> Token:
        if self.kind != kind:
            raise self.unexpected(wanted or f"'{kind}'")
        return self.take()

    def following(self) -> str:
        """The kind of the token after the next."""
        return self.tokens[self.at + 1][0]

    def last_end(self) -> int:
        return self.tokens[self.at - 1][3]

    def error(self, message: str, token: Token | None = None, hint: str | None = None) -> PuppetError:
        _, _, start, end = token or self.tokens[self.at]
        return PuppetError(message, Place(self.source, start, end), hint)

    def unexpected(self, wanted: str) -> PuppetError:
        kind, value, _, _ = self.tokens[self.at]
        if kind == "FAULT":
            return self.error(value)
        found = _DESCRIPTIONS.get(kind) or f"'{'$' if kind == 'VARIABLE' else ''}{value[:60]}'"
        return self.error(f"Syntax error: expected {wanted}, found {found}")
