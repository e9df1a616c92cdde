"""Turns a file's bytes into source text."""

from muster_language.errors import Place, PuppetError, Source


def decode_source(path: str, content: bytes) -> Source:
    """Keeps a UTF-8 byte order mark, which ERB copies to its output and the parser refuses."""
    try:
        return Source(path, content.decode())
    except UnicodeDecodeError as error:
        offset = len(content[: error.start].decode())
        place = Place(Source(path, content.decode(errors="replace")), offset, offset + 1)
        raise PuppetError(f"The byte 0x{content[error.start]:02X} is not UTF-8", place, "Save it as UTF-8.") from None
