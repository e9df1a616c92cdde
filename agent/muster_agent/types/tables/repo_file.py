"""The text of a yum or dnf configuration file, in which one section is changed and the rest stays as it is."""

import re
from dataclasses import dataclass, field

from muster_agent.machine.lines import split_lines, terminated
from muster_agent.types.tables.entry import Fields

_COMMENT = re.compile(r"\s*$|[#;]|\s*rem\s", re.IGNORECASE)
_HEADING = re.compile(r"\ufeff?\[([^\]]+)\]")
_OPTION = re.compile(r"\s*([^\s=]+)\s*=(.*)")


@dataclass
class Line:
    """A line of a section. An option's own line and the indented lines that continue it all carry its name."""

    text: str
    option: str | None = None
    continues: bool = False


@dataclass
class Section:
    """A heading and the lines below it. What comes before the first heading is a section with no name."""

    name: str | None
    lines: list[Line] = field(default_factory=list)

    def options(self) -> Fields:
        found: Fields = {}
        for line in self.lines:
            if line.option and line.continues:
                found[line.option] += "\n" + line.text.rstrip("\r\n")
            elif line.option:
                found[line.option] = line.text.partition("=")[2].strip()
        return found

    def set(self, option: str, value: str | None) -> None:
        """None removes the option. A new one goes below the last, above any comment on the next section."""
        own = [number for number, line in enumerate(self.lines) if line.option == option]
        after_last = max((number + 1 for number, line in enumerate(self.lines) if line.option), default=1)
        self.lines = [line for line in self.lines if line.option != option]
        if value is not None:
            self.lines.insert(own[0] if own else after_last, Line(f"{option}={value}\n", option))


def new_section(name: str) -> Section:
    return Section(name, [Line(f"[{name}]\n")])


def parse_sections(text: str) -> list[Section]:
    sections = [Section(None)]
    option = None
    for each in map(terminated, split_lines(text)):
        line = Line(each)
        if _COMMENT.match(each):
            pass
        elif option and each[0].isspace():
            line = Line(each, option, continues=True)
        elif heading := _HEADING.match(each):
            sections.append(Section(heading[1]))
            option = None
        elif setting := _OPTION.match(each):
            option = line.option = setting[1]
        sections[-1].lines.append(line)
    return sections


def sections_text(sections: list[Section]) -> str:
    return "".join(line.text for section in sections for line in section.lines)
