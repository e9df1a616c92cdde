"""The digests of the module files that a catalog's `puppet:///` sources name."""

import re
from typing import Any, Final
from urllib.parse import unquote

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.values import flatten

Entries = dict[str, str | None]
"""Digests by path below the source. The path "" is the source itself, and a folder has no digest."""

_MODULE_URL: Final = re.compile(r"puppet://[^/]*/+modules/+([^/]+)/*(.*)", re.DOTALL)


def static_sources(resources: list[dict[str, Any]], inputs: Inputs, layout: Layout) -> dict[str, Entries | None]:
    """Reading them here puts them in the read set, so a changed file makes a new catalog."""
    sources = {}
    for resource in resources:
        if "parameters" in resource and "source" in resource["parameters"] and resource["kind"] == "compilable_type":
            for url in flatten([resource["parameters"]["source"]]):
                if type(url) is str and url.startswith("puppet://"):
                    sources[url] = inputs.remembered(("source", url), _entries, url, inputs, layout)
    return sources


def _entries(url: str, inputs: Inputs, layout: Layout) -> Entries | None:
    found = _MODULE_URL.match(unquote(url))
    if found is None or ".." in found[2].split("/"):
        return None
    path = layout.find("files", f"{found[1]}/{found[2]}")
    if path is None:
        return None
    if not inputs.is_folder(path):
        return {"": inputs.digest(path)}
    entries: Entries = {"": None}
    for entry in layout.entries_under(path):
        entries[entry[len(path) + 1 :].rstrip("/")] = None if entry.endswith("/") else inputs.digest(entry)
    return entries
