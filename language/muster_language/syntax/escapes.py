"""Backslash escapes in double-quoted strings and heredocs."""

import re
from typing import Final

from muster_language.syntax.tokens import ScanError

DOUBLE_QUOTED: Final = "\\$'\"rntsuL"
"""The escapes of a double-quoted string. As in a heredoc's flags, `L` stands for an escaped line break."""

_ESCAPE: Final = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|(\r?\n)|(.))")
_CHARACTERS: Final = {"r": "\r", "n": "\n", "t": "\t", "s": " ", "\\": "\\", "$": "$", "'": "'", '"': '"'}


def unescape(text: str, escapes: str, offset: int) -> str:
    """Replaces the escapes that are turned on. Any other keeps its backslash."""

    def replace(escape: re.Match[str]) -> str:
        if escape[4]:
            return _CHARACTERS.get(escape[4], escape[0]) if escape[4] in escapes else escape[0]
        if escape[3]:
            return "" if "L" in escapes else escape[0]
        if "u" not in escapes:
            return escape[0]
        code = int(escape[1] or escape[2], 16)
        if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
            raise ScanError(f"{escape[0]} is not a Unicode character", offset + escape.start())
        return chr(code)

    return _ESCAPE.sub(replace, text)
