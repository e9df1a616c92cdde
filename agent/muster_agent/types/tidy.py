"""Removes unmanaged files by name, age and size."""

import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.trees import walk
from muster_agent.resource import Resource
from muster_agent.types.file.spec import canonical_path
from muster_agent.types.markers import Marker
from muster_model.globs import matches_any

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "": 86400}
_BYTES = {"b": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40, "": 2**10}


class TidySpec(NamedTuple):
    """A tidy resource's parameters. `age` is in seconds and `size` in bytes."""

    path: str
    depth: int | None
    matches: list[str] | None
    age: int | None
    size: int | None
    clock: str
    rmdirs: bool
    max_files: int


class Tidy(Marker[TidySpec]):
    """Generates a file resource with `ensure => absent` for each file that is to go."""

    name_parameter = "path"
    parameters = ("age", "matches", "max_files", "recurse", "rmdirs", "size", "type")
    inert: ClassVar = {"backup": "as in Puppet, what is tidied is never backed up"}
    generates = "before"
    resolves_early = True

    def parse(self, resource: Resource) -> TidySpec:
        depth = _depth(resource.text("recurse") or "false")
        matches = resource.texts("matches") if "matches" in resource.parameters else None
        if matches is not None and depth == 0:
            raise ResourceError("matches needs recurse => true, or a depth of at least 1")
        return TidySpec(
            canonical_path(resource.text("path") or resource.title),
            depth,
            matches,
            _quantity(resource, "age", _SECONDS),
            _quantity(resource, "size", _BYTES),
            resource.choice("type", ("atime", "mtime", "ctime"), "atime"),
            resource.flag("rmdirs"),
            int(resource.number("max_files", 0)),
        )

    def identity(self, resource: Resource, spec: TidySpec) -> None:
        return None

    def generate(self, spec: TidySpec) -> Iterator[Resource]:
        if not spec.path.startswith("/"):
            raise ResourceError(f"path must be an absolute path, not {spec.path!r}")
        below = [os.path.join(spec.path, relative) for relative in walk(spec.path, spec.depth)]
        if 0 < spec.max_files < len(below):
            raise ResourceError(f"the folder holds {len(below)} entries, and max_files allows {spec.max_files}")
        for path in sorted([spec.path, *below], reverse=True):
            if self._unwanted(spec, path):
                yield Resource("file", path, {"ensure": "absent", "force": spec.rmdirs})

    def _unwanted(self, spec: TidySpec, path: str) -> bool:
        if spec.matches is not None and not matches_any(spec.matches, os.path.basename(path), hidden=True):
            return False
        found = self.system.stat(path)
        if found is None or (stat.S_ISDIR(found.st_mode) and not spec.rmdirs) or self.context.find("file", path):
            return False
        old = spec.age is not None and int(time.time()) - int(getattr(found, "st_" + spec.clock)) >= spec.age
        large = spec.size is not None and found.st_size >= spec.size
        return old or large or (spec.age is None and spec.size is None)


def _depth(recurse: str) -> int | None:
    if recurse.isdecimal():
        return int(recurse)
    if recurse not in ("true", "false", "inf"):
        raise ResourceError(f"recurse must be true, false, inf or a depth, not {recurse!r}")
    return 0 if recurse == "false" else None


def _quantity(resource: Resource, name: str, units: Mapping[str, int]) -> int | None:
    text = resource.text(name)
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)([a-z]?)\w*", text.lower())
    # Puppet takes only one digit without a unit, and only as a string.
    lacks_unit = text.isdecimal() and (len(text) > 1 or type(resource.parameters[name]) is not str)
    if found is None or found[2] not in units or lacks_unit:
        raise ResourceError(
            f"{name} must be a string of a whole number and one of the units {', '.join(filter(None, units))}"
        )
    return int(found[1]) * units[found[2]]
