"""Turns a file's bytes into source text."""

import codecs
from typing import Final

from muster_language.errors import Place, PuppetError, Source

_MARKS: Final = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)


def decode_source(path: str, content: bytes) -> Source:
    """Keeps a UTF-8 byte order mark, which ERB copies to its output and the parser refuses."""
    try:
        return Source(path, content.decode())
    except UnicodeDecodeError as error:
        for mark, encoding in _MARKS:
            if content.startswith(mark):
                place = Place(Source(path, ""), 0, 1)
                raise PuppetError(f"This file is in {encoding}", place, "Save it as UTF-8.") from None
        offset = len(content[: error.start].decode())
        place = Place(Source(path, content.decode(errors="replace")), offset, offset + 1)
        raise PuppetError(f"The byte 0x{content[error.start]:02X} is not UTF-8", place, "Save it as UTF-8.") from None
