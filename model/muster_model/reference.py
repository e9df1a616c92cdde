"""`Type[title]`, the name by which one resource refers to another."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

_REFERENCE: Final = re.compile(r"([^\[\]]+)\[(.+)\]\Z", re.DOTALL)


@lru_cache(maxsize=8192)
def capitalized(name: str) -> str:
    """A type's or a class's name as a catalog spells it: `::apache::vhost` gives `Apache::Vhost`."""
    return "::".join(segment.capitalize() for segment in name.removeprefix("::").split("::"))


class Reference(NamedTuple):
    """A resource's type and title. As text it is `File[/etc/motd]`."""

    type: str
    title: str

    def __str__(self) -> str:
        return f"{self.type}[{self.title}]"

    @classmethod
    def of(cls, type_name: str, title: str) -> "Reference":
        """The one spelling of a reference, in which the type and a class's title are capitalized."""
        type_name = capitalized(type_name)
        return cls(type_name, capitalized(title) if type_name == "Class" else title)

    @classmethod
    def parse(cls, text: str) -> "Reference | None":
        """For text that code gave, which may be no reference at all."""
        found = _REFERENCE.match(text)
        return cls.of(*found.groups()) if found else None

    @classmethod
    def split(cls, text: str) -> "Reference":
        """For text from a catalog or a report. The title stays as it is, and is empty if there is none."""
        type_name, _, title = text.removesuffix("]").partition("[")
        return cls(capitalized(type_name), title)

    @classmethod
    def typed(cls, text: str) -> "Reference":
        """For text that a person may have typed, such as `file['/etc/motd']`."""
        type_name, title = cls.split(text)
        is_quoted = len(title) > 1 and title[0] == title[-1] and title[0] in "'\""
        return cls(type_name, title[1:-1] if is_quoted else title)
