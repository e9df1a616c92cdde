"""Edits an INI file in place, keeping its comments, spacing and order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from muster_agent.machine.lines import split_lines, terminated

_BOM = "\ufeff"


class Dialect(NamedTuple):
    """How a file writes its settings and headings."""

    separator: str = " = "
    section_prefix: str = "["
    section_suffix: str = "]"
    indent_char: str = " "
    indent_width: int | None = None
    prefix_in_names: bool = True
    """Whether a section's name may hold the prefix, as that of `[[a]]` does."""


class Setting(NamedTuple):
    """A line that sets something, in its parts."""

    number: int
    """Its place in its section."""
    indent: str
    name: str
    separator: str
    value: str


class IniFile:
    """A file's sections. "" is what comes before the first heading. Of two with one name, the last counts."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._dialect = dialect
        self._mark = _BOM if text.startswith(_BOM) else ""
        lines = split_lines(text.removeprefix(_BOM))
        self._newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        self._setting = _setting_pattern(dialect)
        heading = _heading_pattern(dialect)
        self._blocks: list[list[str]] = [[]]
        self._sections = {"": self._blocks[0]}
        for line in lines:
            if found := heading.match(line):
                self._blocks.append([])
                self._sections[found[1]] = self._blocks[-1]
            self._blocks[-1].append(terminated(line))

    def text(self) -> str:
        return self._mark + "".join(line for block in self._blocks for line in block)

    def has_section(self, section: str) -> bool:
        return section in self._sections

    def body(self, section: str) -> list[str]:
        """The lines below a heading."""
        return self._sections[section][1:]

    def _settings(self, section: str, name: str | None = None) -> list[Setting]:
        first = 1 if section else 0
        lines = enumerate(self._sections.get(section, [])[first:], first)
        settings = [Setting(number, *found.groups()) for number, line in lines if (found := self._setting.match(line))]
        return [each for each in settings if name in (None, each.name)]

    def values(self, section: str, name: str) -> list[str]:
        return [setting.value for setting in self._settings(section, name)]

    def add_section(self, section: str) -> None:
        if section in self._sections:
            return
        if any(self._blocks):
            self._blocks[-1].append(self._newline)
        self._blocks.append([f"{self._dialect.section_prefix}{section}{self._dialect.section_suffix}{self._newline}"])
        self._sections[section] = self._blocks[-1]

    def remove_section(self, section: str) -> None:
        self._sections.pop(section).clear()

    def add(self, section: str, name: str, values: Sequence[str]) -> None:
        """Writes a line for each value of a setting that the section lacks."""
        self.add_section(section)
        block, dialect = self._sections[section], self._dialect
        width = dialect.indent_width
        if width is None:
            width = min((len(setting.indent) for setting in self._settings(section)), default=0)
        lines = [f"{dialect.indent_char * width}{name}{dialect.separator}{value}{self._newline}" for value in values]
        if lines and not block and len(self._blocks) > 1:
            lines.append(self._newline)
        place = self._place_for(block, name)
        block[place:place] = lines

    def _place_for(self, block: list[str], name: str) -> int:
        """Below the same setting commented out, or else after the section's last line that is not blank."""
        for number, line in enumerate(block):
            if line.lstrip().startswith(("#", ";")):
                found = self._setting.match(line.lstrip().lstrip("#;"))
                if found and found[2] == name:
                    return number + 1
        return max((number + 1 for number, line in enumerate(block) if line.strip()), default=0)

    def change_each(self, section: str, name: str, value: str) -> None:
        """Gives the value to every line that has the setting."""
        for setting in self._settings(section, name):
            self._sections[section][setting.number] = self._line(setting, value)

    def replace(self, section: str, name: str, values: Sequence[str]) -> None:
        """Removes the setting's lines, and writes one for each value where the last of them was."""
        block, settings = self._sections[section], self._settings(section, name)
        for setting in reversed(settings):
            lines = [self._line(setting, value) for value in values] if setting is settings[-1] else []
            block[setting.number : setting.number + 1] = lines

    def _line(self, like: Setting, value: str) -> str:
        return f"{like.indent}{like.name}{like.separator}{value}{self._newline}"


def _setting_pattern(dialect: Dialect) -> re.Pattern[str]:
    if not dialect.separator:
        # Nothing shows where a name ends, so each line is a flag with no value.
        return re.compile(r"(\s*)([^#;\s].*?)()()\s*$")
    separator = re.escape(dialect.separator.strip() or " ")
    return re.compile(rf"(\s*)([^#;\s](?:.*?[^\s{separator}])??)(\s*{separator}[ \t]*)(.*?)\r?$")


def _heading_pattern(dialect: Dialect) -> re.Pattern[str]:
    prefix, suffix = re.escape(dialect.section_prefix), re.escape(dialect.section_suffix)
    name = ".*" if dialect.prefix_in_names or not prefix else f"[^{prefix}]*"
    return re.compile(rf"\s*{prefix}({name}){suffix}\s*$")
