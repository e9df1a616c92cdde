"""What Ruby reads of the code, and whether a process's earlier reads still hold.

A read is named `KIND:SUBJECT`. The kinds: `file` (a tree path), `entry` (only what is there), `listing`, `below` (a
folder and all under it), `feature` (what `require` finds in modules), `providers` (of a resource type), `module`,
`root`, `release` (of Puppet) and `variable` (of the environment).
"""

from __future__ import annotations

import hashlib
import os
from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.code.probes import SPECIAL

if TYPE_CHECKING:
    from muster_language.compiler import Environment

OUTSIDE: Final = "outside"


def look(environment: Environment, inputs: Inputs, read: str) -> str | None:
    """The answer to a read, which `inputs` records. A path outside the code is left to `look_or_probe`."""
    kind, _, subject = read.partition(":")
    if kind in ("file", "entry") and environment.tree.holds(subject):
        return inputs.digest(subject) or ("folder" if inputs.is_folder(subject) else None)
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
    names = layout.entries_under(subject) if kind == "below" else inputs.listing(subject)
    return hashlib.sha256(ascii(names).encode()).hexdigest()


def look_or_probe(environment: Environment, inputs: Inputs, read: str) -> str | None:
    """The same, for a read of a path that may lie outside the code, or of a variable."""
    kind, _, subject = read.partition(":")
    if kind != "variable" and environment.tree.holds(subject):
        return look(environment, inputs, read)
    answer = inputs.probes.look(kind, subject)
    if answer == SPECIAL and kind == "file" and subject != os.devnull:
        inputs.uncacheable(f"Ruby reads {subject}, which is not a plain file")
    return answer


def unrecorded(environment: Environment) -> Inputs:
    """A door of their own, for reads that no catalog depends on."""
    return Inputs(environment.tree, environment.memory, {}, environment=environment.settings.environment)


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
    """The reads that made a process, its forks and its memo what they are."""

    def __init__(self) -> None:
        self._answers: dict[str, str | None] = {}
        self._agreed: WeakKeyDictionary[Environment, int] = WeakKeyDictionary()

    def note(self, read: str, answer: str | None) -> None:
        self._answers.setdefault(read, answer)

    def agrees_with(self, environment: Environment) -> bool:
        agreed = self._agreed.get(environment, 0)
        if 0 <= agreed < len(self._answers):
            inputs, unchecked = unrecorded(environment), list(self._answers.items())[agreed:]
            same = all(look(environment, inputs, read) == answer for read, answer in unchecked)
            agreed = self._agreed[environment] = len(self._answers) if same else -1
        return agreed >= 0
