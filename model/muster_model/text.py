"""The text of a file that a person saved, and text that is safe to show to one."""

import re
from typing import Final

import webencodings

_CONTROL: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def saved_text(content: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows tools write. A byte order mark is dropped."""
    text: str = webencodings.decode(content, "utf-8", errors)[0]
    return text


def visible(text: str) -> str:
    """Spells out control characters. Nodes write much of what is shown, and must not drive a terminal or a page."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
