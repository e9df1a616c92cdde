"""Makes the schema of a resource type from Ruby's description of it."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.values import Value
from muster_language.values.regexp import Regexp

TitleParser = Callable[[str], dict[str, Value]]


def make_schema(description: dict[str, Any], in_ruby: TitleParser) -> Schema:
    """`in_ruby` parses a title for the few types whose patterns come with code."""
    name, patterns = description["name"], description["title_patterns"]
    parse_title: TitleParser | None = None
    if description["titles_need_ruby"]:
        parse_title = _remembering(in_ruby)
    elif patterns is not None:
        compiled = [(Regexp(source), attributes) for source, attributes in patterns]
        parse_title = _remembering(partial(_parse_title, name, compiled))
    attributes = description["attributes"]
    return Schema(
        name,
        None if attributes is None else frozenset(attributes),
        tuple(description["key_attributes"]),
        description["isomorphic"],
        parse_title,
    )


def _remembering(parse: TitleParser) -> TitleParser:
    remembered = lru_cache(maxsize=1024)(parse)
    return lambda title: remembered(title).copy()


def _parse_title(name: str, patterns: list[tuple[Regexp, list[str]]], title: str) -> dict[str, Value]:
    for pattern, attributes in patterns:
        if found := pattern.search(title):
            captures = [*found.groups(), *[None] * len(attributes)]
            return dict(zip(attributes, captures, strict=False))
    raise PuppetError(f"The title '{title}' fits none of the title patterns of the type {name}")
