"""What Ruby reads of the code, and whether a process's earlier reads still hold.

A read is named `KIND:SUBJECT`. The kinds: `file` (a tree path), `listing`, `below` (a folder and all under it),
`feature` (what `require` finds in modules), `providers` (of a resource type), `module`, `root` and
`release` (of Puppet).
"""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout

if TYPE_CHECKING:
    from muster_language.compiler import Environment

OUTSIDE: Final = "outside"


def look(environment: Environment, inputs: Inputs, read: str) -> str | None:
    """The answer to a read, which `inputs` records. Ruby itself reports what lies outside the code."""
    kind, _, subject = read.partition(":")
    layout = Layout(inputs, environment.settings)
    if kind == "feature":
        file = f"lib/{subject}.rb"
        holder = next(iter(layout.modules_with(file)), None)
        return f"{layout.module(holder)}/{file}" if holder else file if inputs.is_file(file) else None
    if kind == "providers":
        return _first_provider(layout, inputs, subject)
    if kind == "module":
        return layout.module(subject)
    if kind == "release":
        return environment.settings.release
    if kind == "root":
        return inputs.real_path(".")
    if not environment.tree.holds(subject):
        return OUTSIDE
    if kind == "file":
        return inputs.digest(subject) or ("folder" if inputs.is_folder(subject) else None)
    names = layout.entries_under(subject) if kind == "below" else inputs.listing(subject)
    return hashlib.sha256(ascii(names).encode()).hexdigest()


def _first_provider(layout: Layout, inputs: Inputs, type_name: str) -> str | None:
    folder = f"lib/puppet/provider/{type_name}"
    for place in [*(f"{layout.module(name)}/{folder}" for name in layout.modules_with(folder + "/")), folder]:
        if any(name.endswith(".rb") for name in inputs.listing(place) or ()):
            return place
    return None


def record(environment: Environment, inputs: Inputs, reads: tuple[str, ...]) -> None:
    for read in reads:
        look(environment, inputs, read)


class Loaded:
    """The reads that made a process what it is."""

    def __init__(self) -> None:
        self.answers: list[tuple[str, str | None]] = []
        self._agreed: WeakKeyDictionary[Environment, int] = WeakKeyDictionary()

    def agrees_with(self, environment: Environment) -> bool:
        agreed = self._agreed.get(environment, 0)
        if 0 <= agreed < len(self.answers):
            # No catalog depends on these reads yet, so they go through a door of their own.
            inputs = Inputs(environment.tree, environment.memory, {}, environment=environment.settings.environment)
            same = all(look(environment, inputs, read) == answer for read, answer in self.answers[agreed:])
            agreed = self._agreed[environment] = len(self.answers) if same else -1
        return agreed >= 0
