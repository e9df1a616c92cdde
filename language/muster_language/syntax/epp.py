"""Reads the plain text between an EPP template's tags."""

import re
from typing import Final, Literal

from muster_language.syntax.tokens import ScanError

_REST_OF_LINE: Final = re.compile(r"[ \t]*\r?\n?")
_COMMENT_END: Final = re.compile(r"[^%]%>")


def read_text(source: str, position: int, trim: bool) -> tuple[str, int, Literal["code", "expression"] | None]:
    """The text up to the next tag that holds code, where that code starts, and the kind of tag (None at the end)."""
    parts: list[str] = []
    while True:
        if trim and (blank := _REST_OF_LINE.match(source, position)):
            position = blank.end()
        tag = source.find("<%", position)
        parts.append(source[position : len(source) if tag < 0 else tag].replace("%%>", "%>"))
        if tag < 0:
            return "".join(parts), len(source), None
        mark = source[tag + 2 : tag + 3]
        if mark == "%":
            parts.append("<%")
            position = tag + 3
            trim = False
        elif mark == "#":
            end = _COMMENT_END.search(source, tag + 2)
            if end is None:
                raise ScanError("This comment has no closing %>", tag)
            if source[tag + 3] == "-":
                _drop_indent(parts)
            position = end.end()
            trim = end[0] == "-%>"
        elif mark == "-":
            _drop_indent(parts)
            return "".join(parts), tag + 3, "code"
        elif mark == "=":
            return "".join(parts), tag + 3, "expression"
        else:
            return "".join(parts), tag + 2, "code"
        if position == len(source):
            # Puppet loses the text before a comment or a <%% that is the very last thing in a template.
            return "", position, None


def _drop_indent(parts: list[str]) -> None:
    while parts:
        if kept := parts.pop().rstrip(" \t"):
            parts.append(kept)
            return
