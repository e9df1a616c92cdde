"""Where a catalog puts secrets on its node, so that what a later run finds there can be hidden too."""

from collections.abc import Iterable, Iterator
from typing import Any

from muster_model.catalog import CatalogContent, ResourceDocument, holds_deferred, ref_of
from muster_model.redaction import Secrets, concat_names, marked_private

Places = dict[str, list[str]]
"""By a resource's reference, its parameters that hold a secret."""


def secret_places(content: CatalogContent, secrets: Secrets) -> Places:
    """Those of the catalog itself. A Deferred value counts, since only the node knows what it comes to."""
    found: list[Places] = []
    concats = [resource for resource in content.resources if resource["type"] == "Concat_file"]
    for resource in content.resources:
        given = resource.get("parameters", {})
        private = marked_private(resource) & given.keys()
        private.update(name for name, value in given.items() if holds_deferred(value) or secrets.hide(value) != value)
        if not private:
            continue
        found.append(dict.fromkeys(_names(resource), sorted(private)))
        if not private.isdisjoint(("content", "source", "line", "value")):
            found.append({file_place(path): ["content"] for path in _written(resource, concats)})
    return joined(found)


def all_secret_places(content: CatalogContent, secrets: Secrets) -> Places:
    """With those of earlier catalogs, under the titles that this one has for them."""
    places = joined([secret_places(content, secrets), content.former_secrets])
    renamed = ({ref_of(each): places[name]} for each in content.resources for name in _names(each) if name in places)
    return joined([places, *renamed])


def lasting_places(content: CatalogContent) -> Places:
    """Those that the next catalog inherits: where a secret stays on the node until a run replaces it."""
    passing = {name for each in content.resources if _leaves_nothing(each) for name in _names(each)}
    places = joined([secret_places(content, Secrets.of(content)), content.former_secrets])
    return {ref: names for ref, names in places.items() if ref not in passing}


def places_left(content: CatalogContent, replaced: Places) -> Places:
    """The former places but for the properties that a run has `replaced`."""
    left = dict(content.former_secrets)
    for resource in content.resources:
        changed = set(replaced.get(ref_of(resource), ()))
        whole = resource["type"] == "File" and not changed.isdisjoint(("content", "ensure"))
        for name in _names(resource):
            left[name] = [] if whole else [each for each in left.get(name, ()) if each not in changed]
    # Puppet makes the file of a concat on the node, so the catalog lacks it.
    left |= {ref: [] for ref, changed in replaced.items() if ref.startswith("File[") and "content" in changed}
    return {ref: names for ref, names in left.items() if names}


def _leaves_nothing(resource: ResourceDocument) -> bool:
    is_container = resource.get("kind") in ("class", "defined_type")
    return is_container or resource["type"] in ("Exec", "Notify", "Concat_fragment")


def file_place(path: str) -> str:
    return f"File[{path}]"


def joined(parts: Iterable[Places]) -> Places:
    places: Places = {}
    for part in parts:
        for ref, names in part.items():
            places[ref] = sorted({*places.get(ref, ()), *names})
    return places


def _names(resource: ResourceDocument) -> Iterator[str]:
    """Its reference, and one that stays the same when its title changes."""
    yield ref_of(resource)
    given = resource.get("parameters", {})
    if resource["type"] == "File":
        yield file_place(_path(resource))
    elif "setting" in given:
        yield f"Setting[{given.get('path')}/{given.get('section', '')}/{given['setting']}]"
    elif "name" in given:
        yield f"{resource['type']}[{given['name']}]"


def _written(resource: ResourceDocument, concats: list[ResourceDocument]) -> list[Any]:
    """The files in which a resource's content, line or value ends up."""
    if resource["type"] == "Concat_fragment":
        return [_path(concat) for concat in concats if concat_names(concat) & concat_names(resource)]
    return [_path(resource)] if resource["type"] == "File" or "path" in resource.get("parameters", {}) else []


def _path(resource: ResourceDocument) -> Any:
    return resource.get("parameters", {}).get("path", resource["title"])
