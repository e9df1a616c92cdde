"""One setting of an INI file that is otherwise left alone, as the inifile module declares it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Name, Resource
from muster_agent.types.file.spec import absolute_path
from muster_agent.types.native import NativeType, names
from muster_agent.types.text.ini_file import Dialect, IniFile
from muster_language import Sensitive

# The releases of inifile in which each behaviour began.
_NESTS_BRACKETS = (5, 3, 0)
_REMOVES_A_BLANK_SECTION = (6, 1, 1)
_KEEPS_AN_EMPTY_SECTION = (6, 3, 0)
_REPEATS_A_SETTING = (6, 3, 1, 1)


class IniSpec(NamedTuple):
    """An ini_setting resource's parameters."""

    path: str
    present: bool
    section: str
    setting: str | None
    values: list[str] | None
    """A line for each, in a release that can repeat a setting. In an earlier one, any of them will do."""
    dialect: Dialect
    create_section: bool
    refreshonly: bool
    shown: bool


class IniSetting(NativeType[IniSpec, IniFile]):
    """A setting in a section, or a section alone."""

    parameters = names(
        """ensure force_new_section_creation indent_char indent_width key_val_separator path provider refreshonly
        section section_prefix section_suffix setting show_diff value"""
    )
    refreshable = True

    def parse(self, resource: Resource) -> IniSpec:
        setting = resource.text("setting")
        values = [value.strip() for value in resource.texts("value")] if "value" in resource.parameters else None
        return IniSpec(
            path=absolute_path(resource),
            present=resource.choice("ensure", ("present", "absent"), "present") == "present",
            section=resource.text("section") or "",
            setting=setting and setting.strip(),
            values=values,
            dialect=self._dialect(resource),
            create_section=resource.flag("force_new_section_creation", True),
            refreshonly=resource.flag("refreshonly"),
            shown=resource.choice("show_diff", ("true", "false", "md5"), "true") == "true",
        )

    def _dialect(self, resource: Resource) -> Dialect:
        def given(name: str, default: str) -> str:
            text = resource.text(name)
            return default if text is None else text

        width = resource.text("indent_width")
        return Dialect(
            separator=given("key_val_separator", " = "),
            section_prefix=given("section_prefix", "["),
            section_suffix=given("section_suffix", "]"),
            indent_char=given("indent_char", " "),
            indent_width=None if width is None else int(re.split(r"\D", width.strip())[0] or 0),
            prefix_in_names=self.release >= _NESTS_BRACKETS,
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
        def saving(edit: Callable[[], None]) -> Callable[[], None]:
            return partial(self._save, spec, ini, edit)

        if not ini.has_section(spec.section) and not (spec.create_section or spec.setting is None):
            return
        if spec.setting is None:
            if spec.values is not None:
                self.context.log("warning", "value has no effect without setting")
            if spec.present and not ini.has_section(spec.section):
                yield Change("ensure", "absent", "present", saving(partial(ini.add_section, spec.section)))
        elif not spec.dialect.separator:
            flag = spec.setting + (spec.values or [""])[0]
            if spec.present and not ini.values(spec.section, flag):
                yield Change("ensure", "absent", "present", saving(partial(ini.add, spec.section, flag, [""])))
            elif not spec.present and ini.values(spec.section, flag):
                self.context.log("warning", "with no key_val_separator a setting is never removed; file_line can")
        elif not (current := ini.values(spec.section, spec.setting)):
            lines = self._lines_for(spec)
            if spec.present and (lines or not ini.has_section(spec.section)):
                yield Change("ensure", "absent", "present", saving(partial(ini.add, spec.section, spec.setting, lines)))
        elif not spec.present:
            yield Change("ensure", "present", "absent", saving(partial(self._remove, ini, spec.section, spec.setting)))
        elif not self._will_do(spec, current):
            previous, desired = ", ".join(current), ", ".join(self._lines_for(spec))
            change = saving(partial(self._change, ini, spec, spec.setting))
            yield Change("value", previous, desired if spec.shown else Sensitive(desired), change)

    def _lines_for(self, spec: IniSpec) -> list[str]:
        """The value of each line that is to be written."""
        if self.release >= _REPEATS_A_SETTING:
            return spec.values or []
        return (spec.values or [""])[:1]

    def _will_do(self, spec: IniSpec, current: list[str]) -> bool:
        if self.release >= _REPEATS_A_SETTING:
            return spec.values in (None, current)
        return not spec.values or current[-1] in spec.values

    def _change(self, ini: IniFile, spec: IniSpec, setting: str) -> None:
        if self.release >= _REPEATS_A_SETTING:
            ini.replace(spec.section, setting, self._lines_for(spec))
        else:
            ini.change_each(spec.section, setting, self._lines_for(spec)[0])

    def _remove(self, ini: IniFile, section: str, setting: str) -> None:
        ini.replace(section, setting, [])
        if not section or self.release >= _KEEPS_AN_EMPTY_SECTION:
            return
        rest = ini.body(section)
        if not rest or (self.release >= _REMOVES_A_BLANK_SECTION and set(rest) == {"\n"}):
            ini.remove_section(section)

    def _save(self, spec: IniSpec, ini: IniFile, edit: Callable[[], None]) -> None:
        if "\n" in spec.section + (spec.setting or ""):
            raise ResourceError("the name of a section or a setting cannot hold a line break")
        edit()
        self.system.edit(spec.path, ini.text())
