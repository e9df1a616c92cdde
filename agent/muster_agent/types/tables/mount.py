"""The mount type: an entry of /etc/fstab, and whether it is mounted."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.native import NativeType, strict_flag
from muster_agent.types.observed import Observed
from muster_agent.types.tables.entry import (
    Fields,
    Wanted,
    entry_changes,
    require_fields,
    target_path,
    updated,
    wanted_fields,
)
from muster_agent.types.tables.table_file import Row, TableFiles

FSTAB = "/etc/fstab"
_FIELDS = ("device", "fstype", "options", "dump", "pass")


class MountSpec(NamedTuple):
    """A mount resource's parameters."""

    name: str
    ensure: str
    target: str
    fields: Wanted
    remounts: bool


class MountState(NamedTuple):
    """A mount point's entry in the table, and whether something is mounted there."""

    row: Row | None
    mounted: bool
    """Under this very name. Only such a file system is ever unmounted or remounted."""
    mounted_through_link: bool = False

    @property
    def ensure(self) -> str:
        if self.row:
            return "mounted" if self.mounted or self.mounted_through_link else "unmounted"
        return "mounted, but not defined" if self.mounted else "absent"


class Mount(NativeType[MountSpec, MountState]):
    """A file system and its place."""

    parameters = ("ensure", "provider", "remounts", "target", *_FIELDS)
    inert: ClassVar = dict.fromkeys(("atboot", "blockdevice"), "Linux's fstab has no such field")
    refreshable = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._files = TableFiles(self.system, _parse, new_mode=0o600)
        self._mounted = Observed(context, self._list_mounted)

    def parse(self, resource: Resource) -> MountSpec:
        fields = wanted_fields(resource, _FIELDS)
        for name in ("fstype", "options"):
            if not all(re.fullmatch(r"\S+", value) for value in fields.get(name, ())):
                raise ResourceError(f"{name} must be one word, not {resource.parameters[name]!r}")
        if not all(re.search("[01]", value) for value in fields.get("dump", ())):
            raise ResourceError("dump must be 0 or 1")
        ensure = resource.choice("ensure", ("mounted", "unmounted", "defined", "present", "absent"), "")
        if ensure or fields:
            fields = {"dump": ["0"], "pass": ["0"]} | fields
        return MountSpec(
            name=self.canonical(resource.text("name") or resource.title),
            ensure="defined" if ensure == "present" else ensure,
            target=target_path(resource) or FSTAB,
            fields=fields,
            remounts=strict_flag(resource, "remounts", True),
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
        rows = self._files.named(spec.target, spec.name)
        if not spec.name.startswith("/"):
            # Every swap area is listed under the same name.
            rows = [row for row in rows if row.fields["device"] in spec.fields.get("device", ())] or rows
        row = rows[-1] if rows else None
        mounted = self._mounted.get()
        if spec.name in mounted:
            return MountState(row, True)
        # Mounting again through a link would stack one file system on another in every run.
        return MountState(row, False, spec.ensure == "mounted" and os.path.realpath(spec.name) in mounted)

    def plan(self, spec: MountSpec, state: MountState) -> Iterator[Change]:
        ensure_will_do = spec.ensure in ("", state.ensure) or (spec.ensure == "defined" and state.row is not None)
        if not ensure_will_do:
            yield Change("ensure", state.ensure, spec.ensure, partial(self._ensure, spec, state))
        elif state.row:
            yield from entry_changes("present", state.row.fields, spec.fields, partial(self._save, spec, state.row))

    def _ensure(self, spec: MountSpec, state: MountState) -> None:
        if state.mounted and spec.ensure in ("absent", "unmounted"):
            if spec.ensure == "unmounted":
                # An entry that cannot be written must fail before the file system is gone.
                _new_row(spec, state.row)
            self._unmount(spec)
        if spec.ensure != "absent":
            self._save(spec, state.row)
        elif state.row:
            self._files.remove(spec.target, [state.row])
        if spec.ensure == "mounted" and not state.mounted:
            self._mount(spec)

    def flush(self, spec: MountSpec, state: MountState) -> None:
        # `present` only takes note of a file system that was mounted by hand.
        only_noted = spec.ensure == "defined" and state.row is None
        if state.mounted and spec.ensure not in ("absent", "unmounted") and not only_noted:
            self._remount(spec)

    def refresh(self, spec: MountSpec, changed: Sequence[Change]) -> None:
        if not changed and self.observe(spec).mounted:
            self._remount(spec)

    def instances(self) -> Iterator[Resource]:
        for row in self._files.rows(FSTAB):
            if row.name:
                ensure = MountState(row, row.name in self._mounted.get()).ensure
                given = {name: value for name, value in row.fields.items() if value}
                yield Resource("mount", row.name, {"ensure": ensure, **given})

    def purgeable(self) -> list[Resource]:
        return [Resource("mount", each.title, {}) for each in self.instances()]

    def _list_mounted(self) -> set[str]:
        return set(re.findall(r"(?m) on (/.*) type \S+ \(", self.system.run(["mount"], check=True).stdout))

    def _mount(self, spec: MountSpec, *options: str) -> None:
        table = [] if spec.target == FSTAB else ["--fstab", spec.target]
        self.system.run(["mount", *table, *options, spec.name], check=True)

    def _unmount(self, spec: MountSpec) -> None:
        self.system.run(["umount", spec.name], check=True)

    def _remount(self, spec: MountSpec) -> None:
        if spec.fields.get("fstype") == ["swap"]:
            return
        if spec.remounts:
            self._mount(spec, "-o", "remount")
        else:
            self._unmount(spec)
            self._mount(spec)

    def _save(self, spec: MountSpec, old: Row | None) -> None:
        new = _new_row(spec, old)
        if old is None or old.fields != new.fields:
            self._files.put(spec.target, old, new)


def _new_row(spec: MountSpec, old: Row | None) -> Row:
    fields = updated(old.fields if old else {}, spec.fields)
    fields["options"] = fields.get("options") or "defaults"
    require_fields(fields, "device", "fstype")
    return _row(spec.name, fields)


def _row(name: str, fields: Fields) -> Row:
    columns = (_escaped(fields["device"]), _escaped(name), *(fields[each] for each in _FIELDS[1:]))
    return Row("\t".join(columns), name, fields)


def _escaped(text: str) -> str:
    return text.replace(" ", r"\040").replace("\t", r"\011")


def _unescaped(text: str) -> str:
    return text.replace(r"\040", " ").replace(r"\011", "\t")


def _parse(text: str) -> Row:
    words = text.split()
    if len(words) < 2 or words[0].startswith("#"):
        return Row(text)
    device, name, fstype, options, dump = [*words, "", "", ""][:5]
    values = (_unescaped(device), fstype, options, dump, "\t".join(words[5:]))
    return _row(_unescaped(name).rstrip("/") or "/", dict(zip(_FIELDS, values, strict=True)))
