"""A catalog's containment and relationships, as PuppetDB lists them."""

from collections.abc import Iterator
from typing import Final

from muster_model.puppetdb.source import Row

_RELATIONSHIPS: Final = {
    "before": "before",
    "notify": "notifies",
    "require": "required-by",
    "subscribe": "subscription-of",
}
_OTHER_NAMES: Final = ("alias", "name", "path")


def edges_of(catalog: Row) -> Iterator[Row]:
    resources = catalog["resources"]
    named = {
        f"{each['type']}[{name}]": each for each in resources for key in _OTHER_NAMES for name in _texts(each, key)
    }
    named |= {f"{each['type']}[{each['title']}]": each for each in resources}
    links = [(named.get(edge["source"]), "contains", named.get(edge["target"])) for edge in catalog["edges"]]
    for resource in resources:
        for parameter, relationship in _RELATIONSHIPS.items():
            for reference in _texts(resource, parameter):
                other = named.get(reference) or named.get(reference.replace("/]", "]"))
                forward = parameter in ("before", "notify")
                links.append((resource, relationship, other) if forward else (other, relationship, resource))
    for start, relationship, end in links:
        if start and end:
            ends = {
                f"{side}_{key}": each[key]
                for side, each in (("source", start), ("target", end))
                for key in ("type", "title")
            }
            yield {**ends, "relationship": relationship}


def _texts(resource: Row, parameter: str) -> list[str]:
    value = resource["parameters"].get(parameter)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
