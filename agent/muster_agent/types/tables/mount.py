"""The mount type: an entry of /etc/fstab, and whether it is mounted."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_agent.types.observed import Observed
from muster_agent.types.tables.entry import Fields, Tables, entry_changes, one_line, target_path

FSTAB = "/etc/fstab"
DEFAULTS = {"options": "defaults", "dump": "0", "pass": "0"}


class MountSpec(NamedTuple):
    name: str
    ensure: str
    target: str
    fields: Fields
    remounts: bool


class Line(NamedTuple):
    text: str
    name: str | None
    fields: Fields


class MountState(NamedTuple):
    line: Line | None
    mounted: bool

    @property
    def ensure(self) -> str:
        if self.line:
            return "mounted" if self.mounted else "unmounted"
        return "mounted, but not defined" if self.mounted else "absent"


class Mount(ResourceType[MountSpec, MountState]):
    refreshable = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._tables = Tables(self.system, _parse)
        self._mounted = Observed(context, self._list_mounted)

    def parse(self, resource: Resource) -> MountSpec:
        names = ("device", "fstype", "options", "dump", "pass")
        fields = {name: one_line(name, value) for name in names if (value := resource.text(name)) is not None}
        for name, value in fields.items():
            if not value or (name != "device" and re.search(r"\s", value)):
                raise ResourceError(f"{name} must be one word, not {value!r}")
        ensure = resource.choice("ensure", ("mounted", "unmounted", "defined", "present", "absent"), "")
        return MountSpec(
            name=self.canonical(one_line("the name", resource.text("name") or resource.title)),
            ensure="defined" if ensure == "present" else ensure,
            target=target_path(resource) or FSTAB,
            fields={"dump": "0", "pass": "0"} | fields if ensure or fields else {},
            remounts=resource.flag("remounts", True),
        )

    def canonical(self, name: str) -> str:
        return name.rstrip("/") or "/"

    def identity(self, resource: Resource, spec: MountSpec) -> str:
        return spec.name

    def relations(self, spec: MountSpec) -> Iterator[tuple[str, Name]]:
        for parent in PurePosixPath(spec.name).parents:
            yield "require", ("mount", str(parent))
        for file in self.context.declared("file"):
            if str(file.parameters.get("path", file.title)).rstrip("/").startswith(f"{spec.name}/"):
                yield "before", ("file", file.title)

    def observe(self, spec: MountSpec) -> MountState:
        lines = [line for line in self._tables.read(spec.target) if line.name == spec.name]
        # Every swap area is listed under the same name.
        line = max(lines, key=lambda line: line.fields["device"] == spec.fields.get("device"), default=None)
        mounted = self._mounted.get()
        # Resolving the path comes second, since it hangs on a dead network mount.
        return MountState(line, spec.name in mounted or os.path.realpath(spec.name) in mounted)

    def plan(self, spec: MountSpec, state: MountState) -> Iterator[Change]:
        save = cache(partial(self._save, spec, state.line))
        if spec.ensure not in ("", state.ensure) and not (spec.ensure == "defined" and state.line):
            yield Change("ensure", state.ensure, spec.ensure, partial(self._ensure, spec, state))
        elif state.line:
            yield from entry_changes(state.line.fields, spec.fields, save)

    def _ensure(self, spec: MountSpec, state: MountState) -> None:
        if state.mounted and spec.ensure in ("absent", "unmounted"):
            self.system.run(["umount", spec.name], check=True)
        self._save(spec, state.line)
        if spec.ensure == "mounted" and not state.mounted:
            self._mount(spec)

    def flush(self, spec: MountSpec, state: MountState) -> None:
        if state.mounted and spec.ensure not in ("absent", "unmounted"):
            self._remount(spec)

    def refresh(self, spec: MountSpec, changed: Sequence[Change]) -> None:
        if not changed and self.observe(spec).mounted:
            self._remount(spec)

    def instances(self) -> Iterator[Resource]:
        for line in self._tables.read(FSTAB):
            if line.name:
                ensure = MountState(line, line.name in self._mounted.get()).ensure
                yield Resource("mount", line.name, {"ensure": ensure, **line.fields})

    def _list_mounted(self) -> set[str]:
        return set(re.findall(r"(?m) on (/.*) type \S+ \(", self.system.run(["mount"], check=True).stdout))

    def _mount(self, spec: MountSpec, *options: str) -> None:
        table = [] if spec.target == FSTAB else ["--fstab", spec.target]
        self.system.run(["mount", *table, *options, spec.name], check=True)

    def _remount(self, spec: MountSpec) -> None:
        if spec.remounts:
            self._mount(spec, "-o", "remount")
        else:
            self.system.run(["umount", spec.name], check=True)
            self._mount(spec)

    def _save(self, spec: MountSpec, old: Line | None) -> None:
        before = self._tables.read(spec.target)
        lines = [line for line in before if line != old]
        if spec.ensure != "absent":
            fields = (old.fields if old else DEFAULTS) | spec.fields
            if not fields.keys() >= {"device", "fstype"}:
                raise ResourceError("a new mount needs both device and fstype")
            columns = (fields["device"], spec.name, fields["fstype"], *(fields[name] for name in DEFAULTS))
            text = "\t".join(re.sub(r"[ \t]", lambda blank: f"\\{ord(blank[0]):03o}", each) for each in columns)
            place = before.index(old) if old and old in before else len(lines)
            lines.insert(place, old if old and old.fields == fields else Line(text, spec.name, fields))
        if lines != before:
            self._tables.write(spec.target, [line.text for line in lines])


def _parse(text: str) -> Line:
    words = [re.sub(r"\\(040|011)", lambda code: chr(int(code[1], 8)), word) for word in text.split()]
    if len(words) < 3 or words[0].startswith("#"):
        return Line(text, None, {})
    fields = dict(zip(("device", "name", "fstype", *DEFAULTS), words, strict=False))
    return Line(text, fields.pop("name").rstrip("/") or "/", DEFAULTS | fields)
