"""One setting of an INI file that is otherwise left alone, as the inifile module declares it."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Name, Resource, ResourceType
from muster_agent.types.file.spec import absolute_path
from muster_agent.types.ini_file import Dialect, IniFile
from muster_language.values import Sensitive


class IniSpec(NamedTuple):
    path: str
    present: bool
    section: str
    setting: str | None
    value: str | None
    dialect: Dialect
    create_section: bool
    refreshonly: bool
    shown: bool


class IniSetting(ResourceType[IniSpec, IniFile]):
    refreshable = True

    def parse(self, resource: Resource) -> IniSpec:
        resource.choice("provider", ("ruby",), "ruby")
        setting, value = resource.text("setting"), resource.text("value")
        given = {name: resource.text(name) for name in Dialect._fields if name in resource.parameters}
        dialect = Dialect(**{name: text for name, text in given.items() if text is not None})
        if not dialect.key_val_separator or not (dialect.indent_width or "0").isdecimal():
            raise ResourceError("key_val_separator cannot be empty, and indent_width must be a whole number")
        return IniSpec(
            absolute_path(resource),
            resource.choice("ensure", ("present", "absent"), "present") == "present",
            resource.text("section") or "",
            setting and setting.strip(),
            value and value.strip(),
            dialect,
            resource.flag("force_new_section_creation", True),
            resource.flag("refreshonly"),
            resource.choice("show_diff", ("true", "false", "yes", "no", "md5"), "true") in ("true", "yes"),
        )

    def relations(self, spec: IniSpec) -> Iterator[tuple[str, Name]]:
        yield "require", ("file", os.path.dirname(spec.path))

    def watched(self, spec: IniSpec) -> Iterator[str]:
        yield spec.path

    def observe(self, spec: IniSpec) -> IniFile:
        return IniFile(self.system.read_text(spec.path) or "", spec.dialect)

    def plan(self, spec: IniSpec, state: IniFile) -> Iterator[Change]:
        if not spec.refreshonly:
            yield from self._changes(spec, state)

    def refresh(self, spec: IniSpec, changed: Sequence[Change]) -> None:
        if spec.refreshonly:
            for change in self._changes(spec, self.observe(spec)):
                change.perform()

    def _changes(self, spec: IniSpec, ini: IniFile) -> Iterator[Change]:
        write = partial(self._write, spec, ini)
        if spec.setting is None:
            if spec.present and not ini.has_section(spec.section):
                yield Change("ensure", "absent", "present", write)
        elif (current := ini.get(spec.section, spec.setting)) is None:
            if spec.present and (spec.create_section or ini.has_section(spec.section)):
                yield Change("ensure", "absent", "present", write)
        elif not spec.present:
            yield Change("ensure", "present", "absent", write)
        elif spec.value not in (None, current):
            yield Change("value", current, spec.value if spec.shown else Sensitive(spec.value), write)

    def _write(self, spec: IniSpec, ini: IniFile) -> None:
        if spec.setting is None:
            ini.add_section(spec.section)
        elif spec.present:
            ini.set(spec.section, spec.setting, spec.value or "")
        else:
            ini.remove(spec.section, spec.setting)
        self.system.write(spec.path, ini.text())
