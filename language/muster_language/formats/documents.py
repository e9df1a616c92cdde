"""Data files as people save them: their encodings, JSON, and what Hiera accepts as a value."""

import json
import re
from typing import Any, Final, NamedTuple

from muster_language.errors import Place, PuppetError, Source
from muster_language.formats.scalars import Symbol
from muster_language.values import Hash, Key, Value
from muster_model.text import saved_text

SIZE_LIMIT: Final = 32 * 1024 * 1024
DEPTH_LIMIT: Final = 100


class DataFile(NamedTuple):
    """A parsed file of data, with the places of its top-level keys."""

    source: Source
    data: Hash
    key_offsets: dict[Any, int]
    repeated_keys: tuple[Place, ...] = ()
    is_other: bool = False
    """The file holds something, but not a hash. Puppet passes over it with a warning."""

    def place(self, key: Value) -> Place:
        """Where a top-level key is written, or failing that the file's start."""
        offset = self.key_offsets.get(key)
        if offset is None:
            offset = max(0, self.source.text.find(f'"{key}"'))
        return Place(self.source, offset, offset + len(str(key)))


def decode(path: str, content: bytes) -> Source:
    if len(content) > SIZE_LIMIT:
        raise PuppetError(f"{path} is larger than the {SIZE_LIMIT >> 20} MiB that a data file may be")
    try:
        text = saved_text(content).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        offset = len(error.object[: error.start].decode(error.encoding))
        place = Place(Source(path, saved_text(content, "replace")), offset, offset + 1)
        message = (
            f"The file is not valid {error.encoding.upper()}: it has the byte 0x{error.object[error.start]:02X} here"
        )
        raise PuppetError(message, place, "Save it as UTF-8.") from None
    if "\0" in text[:4]:
        raise PuppetError(f"{path} is binary, UTF-32, or UTF-16 with no byte order mark", hint="Save it as UTF-8.")
    return Source(path, text)


def read_json(source: Source) -> Value:
    """Like Ruby, this allows comments and unknown escapes, and refuses NaN. An empty file gives None."""

    def refuse(word: str) -> None:
        raise json.JSONDecodeError(f"{word} is not a number", source.text, source.text.find(word))

    text = source.text
    try:
        try:
            value = json.loads(text, parse_constant=refuse)
        except json.JSONDecodeError:
            text = re.sub(r'(?s)("(?>(?:[^"\\]|\\.)*)"?)|//[^\n]*|/\*(?:.*?\*/|(.*))', _as_standard, text)
            value = json.loads(text, parse_constant=refuse) if text.strip() else None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if text[: error.pos].rstrip().endswith(",") and text[error.pos : error.pos + 1] in ("]", "}"):
            cause = "a comma comes before this closing bracket"
        place = Place(source, error.pos, error.pos + 1)
        raise PuppetError(f"Not valid JSON: {cause[0].lower()}{cause[1:]}", place) from None
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError:
        raise PuppetError(f"{source.path} holds a number with too many digits") from None
    level = [value]
    for _ in range(DEPTH_LIMIT + 1):
        containers = [each.values() if type(each) is dict else each for each in level if type(each) in (dict, list)]
        if not containers:
            return value
        level = [item for each in containers for item in each]
    raise _too_deep(source)


def _as_standard(match: re.Match[str]) -> str:
    """Blanks a comment, or drops the backslash of each unknown escape in a string. Later offsets stay as they are."""
    if match[1]:
        return re.sub(r'(\\["\\/bfnrtu])|\\(.)', r"\1\2", match[0]).ljust(len(match[0]))
    return match[0] if match[2] is not None else " " * len(match[0])


def _too_deep(source: Source) -> PuppetError:
    return PuppetError(f"The data in {source.path} is nested more than {DEPTH_LIMIT} deep")


def yaml_file(path: str, content: bytes) -> DataFile:
    from muster_language.formats.yaml_reader import KeyPlaces, read_yaml

    source = decode(path, content)
    keys = KeyPlaces()
    data = read_yaml(source, keys=keys)
    if type(data) is dict:
        return DataFile(source, data, keys.offsets, tuple(keys.repeated))
    return DataFile(source, {}, {}, is_other=data is not None and data is not False)


def json_file(path: str, content: bytes) -> DataFile:
    source = decode(path, content)
    data = read_json(source)
    if data is None:
        raise PuppetError("This JSON data file is empty", source.at_line(1), "Write {} in it, or remove it.")
    if type(data) is not dict:
        raise PuppetError("A JSON data file must hold an object of keys and values", source.at_line(1))
    return DataFile(source, data, {})


def value_fault(value: Value) -> str | None:
    """Why a value that was found can't be given out, if it can't."""
    kind = type(value)
    if kind is Symbol:
        return f"holds the Ruby symbol :{value.name}; put quotes around it"
    if kind is dict:
        for key in value:
            if key is None or (type(key) is Key and type(key.value) is not float):
                return (
                    "has a hash key that is neither text nor a number; "
                    "put quotes around keys such as on, off, yes, no, true, false and null"
                )
        value = value.values()
    elif kind is not list:
        return None
    for item in value:
        if type(item) is not str and (fault := value_fault(item)):
            return fault
    return None
