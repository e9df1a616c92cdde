"""The files of an environment's modules that its agents need: facts, types, providers and deferred functions."""

import hashlib
from typing import NamedTuple

import orjson

from muster_language import Settings, layout_of
from muster_model.plugins import PLUGIN_FOLDERS
from muster_model.snapshot import Entry
from muster_worker.fleet.snapshots import Snapshot


class PluginSet(NamedTuple):
    """The files that the agents of one environment are sent."""

    digest: str
    """Empty when there are none, as it is on a new agent."""
    files: dict[str, Entry]
    """By a path that starts with the module's name."""


def plugins_of(snapshot: Snapshot, settings: Settings) -> PluginSet:
    tree = snapshot.tree
    layout = layout_of(tree, settings)
    files = {}
    for name in layout.module_names():
        module = layout.module(name)
        if module is not None and tree.holds(module):
            for folder in PLUGIN_FOLDERS:
                for path in layout.files_under(f"{module}/{folder}"):
                    files[name + path.removeprefix(module)] = snapshot.index.files[path]
    listing = sorted((path, entry.digest, entry.executable) for path, entry in files.items())
    return PluginSet(hashlib.sha256(orjson.dumps(listing)).hexdigest() if files else "", files)
