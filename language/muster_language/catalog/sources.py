"""The digests of the module files that a catalog's `puppet:///` sources name."""

import re
from typing import Final

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.values import flatten
from muster_model.catalog import ResourceDocument
from muster_model.sources import is_meant_for_nodes, links_key

Entries = dict[str, str | None]
"""Digests by path below the source. The path "" is the source itself, and a folder has no digest."""

_MODULE_URL: Final = re.compile(r"puppet://[^/]*/+modules/+([^/]+)/*(.*)", re.DOTALL)


def static_sources(resources: list[ResourceDocument], inputs: Inputs, layout: Layout) -> dict[str, Entries | None]:
    """Reading them here puts them in the read set, so a changed file makes a new catalog."""
    sources: dict[str, Entries | None] = {}
    for resource in resources:
        if "parameters" in resource and "source" in resource["parameters"] and resource["kind"] == "compilable_type":
            for url in flatten([resource["parameters"]["source"]]):
                if type(url) is str and url.startswith("puppet://"):
                    sources |= inputs.remembered(("source", url), _listings, url, inputs, layout)
    return sources


def _listings(url: str, inputs: Inputs, layout: Layout) -> dict[str, Entries | None]:
    found = _MODULE_URL.match(url)
    if found is None or ".." in found[2].split("/"):
        return {url: None}
    path = layout.find("files", f"{found[1]}/{found[2]}")
    folder, _, name = (path or _place_of(found[1], found[2], inputs, layout)).rpartition("/")
    target = inputs.links(folder).get(name) if folder else None
    entries: Entries = {}
    links: Entries = {"": target} if target and (path or is_meant_for_nodes(target)) else {}
    if path is not None:
        _gather(path, "", inputs, entries, links)
    return {url: entries or None} | ({links_key(url): links} if links else {})


def _place_of(module_name: str, below: str, inputs: Inputs, layout: Layout) -> str:
    """Where a source that leads to nothing would be. A link that is meant for the nodes may be there."""
    module = layout.module(module_name)
    return inputs.path(f"{module}/files/{below}") if module else ""


def _gather(path: str, relative: str, inputs: Inputs, entries: Entries, links: Entries) -> None:
    """In a working folder a link may lead in a circle or to anywhere, and the agent there reads it for itself."""
    if not inputs.is_folder(path):
        if digest := inputs.digest(path):
            entries[relative] = digest
        return
    entries[relative] = None
    if relative in links and not inputs.is_snapshot:
        return
    prefix = relative and relative + "/"
    links.update((prefix + name, target) for name, target in inputs.links(path).items())
    for listed in inputs.listing(path) or ():
        name = listed.rstrip("/")
        if name != listed:
            _gather(f"{path}/{name}", prefix + name, inputs, entries, links)
        elif digest := inputs.digest(f"{path}/{name}"):
            entries[prefix + name] = digest
