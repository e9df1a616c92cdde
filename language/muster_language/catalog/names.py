"""The spelling of type names, references and tags."""

import re
from functools import lru_cache
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types import ClassType, ResourceType
from muster_language.types.text import to_text
from muster_language.values import Value, flatten
from muster_model.reference import Reference, capitalized

Tags = dict[str, None]
"""A set that keeps its order, so that equal catalogs are equal text."""

_TAG: Final = re.compile(r"\w[\w:.-]*\n?\Z")


@lru_cache(maxsize=4096)
def tags_of(name: str) -> Tags:
    """The tags that a name gives: none if it is no tag, and for `a::b` its parts too. Callers must not change them."""
    if not _TAG.match(name):
        return {}
    name = name.lower()
    return dict.fromkeys([name, *name.rstrip(":").split("::")] if "::" in name else [name])


def add_tags(tags: Tags, value: Value) -> None:
    given = flatten(value) if type(value) is list else (value,)
    for each in given:
        if each is not None:
            text = to_text(each)
            found = tags_of(text)
            if not found:
                raise PuppetError(f"'{text}' cannot be a tag", hint="Tags are made of letters, digits and _ : . -")
            tags.update(found)


def split_reference(value: Value) -> Reference | None:
    """The type and title in `File['/a']`, `Class['a']` or the text `File[/a]`."""
    if isinstance(value, ResourceType):
        type_name, title = value.type_name, value.title
    elif isinstance(value, ClassType):
        type_name, title = "Class", value.class_name
    else:
        return Reference.parse(value) if type(value) is str else None
    return None if type_name is None or title is None else Reference.of(type_name, title)


def reference_text(value: Value) -> str:
    """A reference as a catalog spells it."""
    if isinstance(value, ResourceType) and value.type_name and value.title is not None:
        type_name = capitalized(value.type_name)
        if type_name != "Class":
            return f"{type_name}[{value.title}]"
    if reference := split_reference(value):
        return str(reference)
    if isinstance(value, ResourceType) and value.type_name:
        return f"{capitalized(value.type_name)}[]"
    raise PuppetError(f"{value} names no particular resource or class")
