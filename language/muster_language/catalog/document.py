"""A finished catalog in Puppet's JSON form."""

from math import isfinite
from typing import Any, Final

from muster_language.catalog.binary_strings import is_text
from muster_language.catalog.catalog import Catalog
from muster_language.catalog.names import reference_text
from muster_language.catalog.resource import Resource
from muster_language.catalog.schema import Schema
from muster_language.code.settings import Settings
from muster_language.errors import PuppetError
from muster_language.types import ClassType, ResourceType
from muster_language.types.rich_data import to_rich_data
from muster_language.values import Sensitive, Value, flatten, make_hash, pairs
from muster_language.values.foreign import RubyObject
from muster_language.values.iterator import Iterator
from muster_model.catalog import CatalogDocument, ResourceDocument
from muster_model.graph import RELATIONSHIPS

_SCALARS: Final = frozenset({str, int, bool, type(None)})
_TEXT: Final = frozenset({str})
_REFERENCES: Final = (ResourceType, ClassType)
_KINDS: Final = {"Class": "class", "Node": "unknown"}


def _with_plain_references(value: Value, strict: bool) -> Value:
    if type(value) is list:
        return [_with_plain_references(item, strict) for item in value]
    if type(value) is dict:
        return make_hash(
            (_with_plain_references(key, strict), _with_plain_references(item, strict)) for key, item in pairs(value)
        )
    if type(value) is Iterator:
        raise PuppetError("An attribute cannot hold an Iterator", hint="Make an array of it first, with Array().")
    if strict and type(value) is RubyObject:
        raise PuppetError(f"A catalog cannot hold a Ruby {value.class_name}", hint="Interpolate it, to get its text.")
    return reference_text(value) if isinstance(value, _REFERENCES) else value


def _data(value: Value, strict: bool) -> Any:
    kind = type(value)
    if kind is list:
        return [item if type(item) in _SCALARS else _data(item, strict) for item in value]
    if kind is dict and "__ptype" not in value and _TEXT.issuperset(map(type, value)):
        return {key: item if type(item) in _SCALARS else _data(item, strict) for key, item in value.items()}
    if isinstance(value, _REFERENCES):
        return reference_text(value)
    if kind is float and not isfinite(value):
        raise PuppetError(f"A catalog cannot hold the number {value}")
    return to_rich_data(_with_plain_references(value, strict))


def _holds_reference(items: list[Value]) -> bool:
    for item in items:
        if type(item) is not str and (_holds_reference(item) if type(item) is list else isinstance(item, _REFERENCES)):
            return True
    return False


def _attribute_data(name: str, value: Value, strict: bool) -> Any:
    if isinstance(value, _REFERENCES):
        return reference_text(value)
    if type(value) is list:
        if _TEXT.issuperset(map(type, value)):
            return value.copy()
        if name in RELATIONSHIPS:
            value = [item for item in flatten(value) if item is not None]
        elif _holds_reference(value):
            value = flatten(value)
    return _data(value, strict)


def resource_document(resource: Resource, strict: bool) -> ResourceDocument:
    kind = resource.kind
    title = resource.title
    given = resource.parameters
    if not (title.isascii() or is_text(title)):
        raise PuppetError("A title must be UTF-8 text", resource.place)
    if type(kind) is Schema:
        namevar = kind.namevar
        parameters = kind.from_title(title)
        label = "compilable_type"
    else:
        namevar = "name"
        parameters = {"name": title}
        label = _KINDS.get(resource.type, "defined_type")
    as_written = (namevar == "name" or "name" not in given) and "".join(given).islower()
    sensitive = []
    for name, value in given.items():
        if value is None:
            continue
        if type(value) is not str and type(value) not in _SCALARS:
            if type(value) is Sensitive:
                sensitive.append(name)
                value = value.value
            try:
                value = _attribute_data(name, value, strict)
            except PuppetError as error:
                raise error.at(resource.place_of(name)) from None
            if value is None:
                continue
        if not as_written:
            name = namevar if name == "name" else name.lower()
        parameters[name] = value
    # Puppet leaves out a namevar that equals the title, but holds `main` as a symbol, which equals no string.
    title_is_string = resource.number is None and (resource.frame is not None or title != "main")
    if title_is_string and parameters.get(namevar) == title:
        del parameters[namevar]
    document: ResourceDocument = {"type": resource.type, "title": title, "tags": [*resource.tags]}
    if place := resource.place:
        document["file"] = place.source.path
        document["line"] = place.source.line_at(place.start)
    document["exported"] = resource.exported
    document["kind"] = label
    if parameters:
        document["parameters"] = parameters
    if sensitive:
        document["sensitive_parameters"] = sensitive
    return document


def catalog_document(catalog: Catalog, node: str, settings: Settings) -> CatalogDocument:
    return {
        "tags": list(catalog.tags),
        "name": node,
        "catalog_format": 2,
        "environment": settings.environment,
        "resources": [resource_document(each, settings.strict) for each in catalog.resources if not each.virtual],
        "edges": [
            {"source": container.ref, "target": each.ref}
            for container, contents in catalog.contents.items()
            if not container.virtual
            for each in contents
            if not each.virtual
        ],
        "classes": catalog.classes,
    }
