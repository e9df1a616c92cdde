"""What the scanner hands to the parser.

A token is its kind, its value, and its start and end offsets. The kind of a keyword or an operator is its own text.
The other kinds are in capitals:

- NAME, WORD (a bare word that is no valid name), TYPE, VARIABLE, NUMBER, REGEX and STRING;
- HEAD, MIDDLE and TAIL: the text before, between and after a string's interpolations;
- HEREDOC, whose value is the syntax, followed by the tokens of a string;
- LIST, a `[` after white space, and GROUP, a `(` that opens a line: neither continues the expression before it;
- TEXT, RENDER and RENDERED: a template's plain text, its `<%=`, and the `%>` that closes that;
- END, and FAULT, whose value says why the text can't be scanned further.
"""

from typing import Final, TypeAlias

Token: TypeAlias = tuple[str, str, int, int]

KEYWORDS: Final = frozenset(
    {"and", "attr", "case", "class", "default", "define", "else", "elsif", "false", "function"}
    | {"if", "in", "inherits", "node", "or", "private", "true", "type", "undef", "unless"}
)
BLANKS: Final = " \t\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"


class ScanError(Exception):
    """Text that can't be made into tokens, at an offset."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset
