"""Edits an INI file in place, keeping its comments, spacing and order."""

import re
from typing import NamedTuple

from muster_agent.machine.lines import split_lines, terminated

_BOM = "\ufeff"


class Dialect(NamedTuple):
    key_val_separator: str = " = "
    section_prefix: str = "["
    section_suffix: str = "]"
    indent_char: str = " "
    indent_width: str = ""


class IniFile:
    """The section "" is what comes before the first heading. Of a section that is there twice, the last counts."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self._dialect = dialect
        self._mark = _BOM * text.startswith(_BOM)
        lines = split_lines(text.removeprefix(_BOM))
        self._newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
        separator = re.escape(dialect.key_val_separator.strip() or " ")
        self._setting = re.compile(rf"(\s*)([^#;\s](?:.*?[^\s{separator}])??)(\s*{separator}[ \t]*)(.*?)\r?$")
        heading = re.compile(rf"\s*{re.escape(dialect.section_prefix)}(.*){re.escape(dialect.section_suffix)}\s*$")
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

    def _settings(self, section: str) -> list[tuple[int, re.Match[str]]]:
        lines = list(enumerate(self._sections.get(section, ())))[bool(section) :]
        return [(number, found) for number, line in lines if (found := self._setting.match(line))]

    def get(self, section: str, name: str) -> str | None:
        return next((found[4] for _, found in reversed(self._settings(section)) if found[2] == name), None)

    def add_section(self, section: str) -> None:
        if any(self._blocks):
            self._blocks[-1].append(self._newline)
        self._blocks.append([f"{self._dialect.section_prefix}{section}{self._dialect.section_suffix}{self._newline}"])
        self._sections[section] = self._blocks[-1]

    def set(self, section: str, name: str, value: str) -> None:
        if section not in self._sections:
            self.add_section(section)
        block, settings = self._sections[section], self._settings(section)
        present = [(number, found) for number, found in settings if found[2] == name]
        for number, found in present:
            block[number] = f"{found[1]}{name}{found[3]}{value}{self._newline}"
        if present:
            return
        dialect = self._dialect
        width = int(dialect.indent_width or min((len(found[1]) for _, found in settings), default=0))
        line = f"{dialect.indent_char * width}{name}{dialect.key_val_separator}{value}{self._newline}"
        if not block and len(self._blocks) > 1:
            line += self._newline
        block.insert(self._place_for(block, name), line)

    def _place_for(self, block: list[str], name: str) -> int:
        """Below the same setting commented out, or else after the section's last line that is not blank."""
        for number, line in enumerate(block):
            if line.lstrip().startswith(("#", ";")):
                found = self._setting.match(line.lstrip().lstrip("#;"))
                if found and found[2] == name:
                    return number + 1
        return max((number + 1 for number, line in enumerate(block) if line.strip()), default=0)

    def remove(self, section: str, name: str) -> None:
        """A heading that is left with nothing under it goes too."""
        block = self._sections[section]
        for number, found in reversed(self._settings(section)):
            if found[2] == name:
                del block[number]
        if section and len(block) == 1:
            block.clear()
