"""Files that hold one entry a line. As in Puppet, a write evens out the spacing of entries, and keeps other lines."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from muster_agent.types.tables.entry import Fields


class Row(NamedTuple):
    """One line of a table. It has no name if it is a comment, or anything else that is not an entry."""

    text: str
    name: str | None = None
    fields: Fields = {}  # noqa: RUF012 - never changed


def table_lines(text: str) -> list[str]:
    """As in Puppet, empty lines at the end are dropped."""
    body = text.removeprefix("\ufeff").rstrip("\n")
    return body.split("\n") if body else []


class TableFiles:
    """The files of one format. Each is read at every turn, and parsed again only if it has changed."""

    def __init__(self, system: System, parse_row: Callable[[str], Row], new_mode: int) -> None:
        self._system = system
        self._parse_row = parse_row
        self._new_mode = new_mode
        self._parsed: dict[str, tuple[str, list[Row]]] = {}

    def rows(self, path: str) -> list[Row]:
        if not path.startswith("/"):
            raise ResourceError(f"target must be an absolute path, not {path!r}")
        text = self._system.read_text(path) or ""
        if path not in self._parsed or self._parsed[path][0] != text:
            self._parsed[path] = (text, [self._parse_row(line) for line in table_lines(text)])
        return self._parsed[path][1]

    def named(self, path: str, name: str) -> list[Row]:
        return [row for row in self.rows(path) if row.name == name]

    def remove(self, path: str, unwanted: Sequence[Row]) -> None:
        self._write(path, [row for row in self.rows(path) if row not in unwanted])

    def put(self, path: str, old: Row | None, new: Row) -> None:
        """Puts `new` in the place of the last row that equals `old`, or else at the end."""
        self._check(new)
        rows = list(self.rows(path))
        places = [number for number, row in enumerate(rows) if row == old]
        if places:
            rows[places[-1]] = new
        else:
            rows.append(new)
        self._write(path, rows)

    def _check(self, row: Row) -> None:
        """A line break or a separator in a value would add entries or fields of its own."""
        if "\n" in row.text or "\r" in row.text:
            raise ResourceError("a name or a value holds a line break")
        if self._parse_row(row.text) != row:
            raise ResourceError("a name or a value holds something that has another meaning in this file")

    def _write(self, path: str, rows: list[Row]) -> None:
        self._system.edit(path, "\n".join(row.text for row in rows) + "\n", self._new_mode)
