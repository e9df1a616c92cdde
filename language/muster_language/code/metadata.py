"""Judges a module's metadata.json. Puppet 8 leaves out a module whose file is faulty."""

from typing import Final

from muster_language.errors import PuppetError, Source
from muster_language.formats.documents import read_json

_REQUIRED: Final = ("source", "author", "version", "license", "dependencies")


def metadata_fault(path: str, content: bytes) -> str | None:
    if not content:
        return None
    text = content.decode(errors="replace")
    if text.startswith("\ufeff"):
        return f"{path} starts with a byte order mark."
    try:
        metadata = read_json(Source(path, text))
    except PuppetError as error:
        return f"{error.place or path}: {error.message}"
    if type(metadata) is not dict:
        return f"{path} does not hold a JSON object."
    if not metadata:
        return None
    if missing := [key for key in _REQUIRED if metadata.get(key) is None]:
        return f"{path} has no {' and no '.join(missing)}."
    return None if type(metadata["dependencies"]) is list else f"The dependencies in {path} are not an array."
