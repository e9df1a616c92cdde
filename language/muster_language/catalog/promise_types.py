"""The small file by which a module declares a CFEngine promise module as a resource type."""

import math
import re
import tomllib
from typing import NamedTuple

from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError, Source, did_you_mean


class PromiseDeclaration(NamedTuple):
    """The settings of a promise type: the program that implements it, and its attributes."""

    path: str
    """Of the program: absolute, or relative to the declaring file."""
    interpreter: str | None = None
    attributes: list[str] | None = None
    timeout: float = 300


def read_declaration(path: str, content: bytes) -> PromiseDeclaration:
    source = Source(path, content.decode("utf-8-sig", errors="replace"))
    try:
        settings = tomllib.loads(source.text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise PuppetError(f"This is not TOML: {error}", source.at_line(int(line[1]) if line else 1)) from None

    def refuse(key: str, message: str, hint: str | None = None) -> PuppetError:
        found = re.search(rf"(?m)^[ \t]*{re.escape(key)}\b", source.text)
        return PuppetError(message, source.at_line(source.text.count("\n", 0, found.start() if found else 0) + 1), hint)

    for key in settings.keys() - set(PromiseDeclaration._fields):
        raise refuse(key, f"A promise type has no setting {key}", did_you_mean(key, PromiseDeclaration._fields))
    if not settings.get("path") or type(settings["path"]) is not str:
        raise refuse("path", 'A promise type needs the path of its program, as in path = "git.py"')
    declaration = PromiseDeclaration(**settings)
    if type(settings.get("interpreter", "")) is not str:
        raise refuse("interpreter", "interpreter must be a string")
    attributes = settings.get("attributes", [])
    if type(attributes) is not list or any(type(name) is not str for name in attributes):
        raise refuse("attributes", "attributes must be a list of names")
    if type(declaration.timeout) not in (int, float) or not 0 < declaration.timeout < math.inf:
        raise refuse("timeout", "timeout must be a number of seconds above 0")
    return declaration


def promise_schema(name: str, path: str, content: bytes) -> Schema:
    attributes = read_declaration(path, content).attributes
    # Several promises may well be about one promiser.
    return Schema(name, None if attributes is None else frozenset({*attributes, "promiser"}), ("name",), False)
