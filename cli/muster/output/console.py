"""Prints for a person, or one JSON document for a program."""

import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final

import click

from muster.output.json_text import json_bytes
from muster_model.states import DEPLOY_UNDER_WAY, DeployState, JobNodeStatus, JobState, NodeStatus
from muster_model.text import visible

COLOURS: Final[dict[str, str]] = {
    **dict.fromkeys((NodeStatus.UNCHANGED, JobState.SUCCEEDED, DeployState.DEPLOYED), "green"),
    **dict.fromkeys((NodeStatus.CHANGED, JobState.RUNNING, *DEPLOY_UNDER_WAY), "cyan"),
    **dict.fromkeys((JobState.FAILED, JobState.HALTED, JobNodeStatus.UNREACHABLE), "red"),
    **dict.fromkeys((NodeStatus.STALE, NodeStatus.DISABLED, JobNodeStatus.SKIPPED, JobState.CANCELLED), "yellow"),
    **dict.fromkeys(("pending", "frozen", "branch", "partial", "behind", "flapping"), "yellow"),
}
Column = str | Callable[[dict[str, Any]], Any]


def printable(text: str) -> str:
    """Nodes write much of what is shown, and must not be able to drive the operator's terminal."""
    return visible(text)


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items() if count) or "none"


def ago(moment: float | None) -> str:
    if moment is None:
        return "never"
    seconds = time.time() - moment
    units = ((86_400, "d"), (3600, "h"), (60, "m"))
    size, unit = next((step for step in units if abs(seconds) >= 2 * step[0]), (1, "s"))
    return f"{int(abs(seconds) / size)}{unit} ago" if seconds > -1 else f"in {round(-seconds / size)}{unit}"


class Output:
    """A command's standard output: lines and tables, or with --json one document and nothing else."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._progress = ""

    def document(self, value: Any) -> None:
        if self.as_json:
            self.json(value)

    def json(self, value: Any) -> None:
        click.echo(json_bytes(value), nl=False)

    def line(self, text: str = "", colour: str | None = None, indent: int = 0) -> None:
        if not self.as_json:
            for part in printable(text).split("\n"):
                click.echo(click.style(" " * indent + part, fg=colour) if colour else " " * indent + part)

    def note(self, text: str) -> None:
        click.echo(printable(text), err=True)

    def progress(self, text: str) -> None:
        """One line that is rewritten in place, and only on a terminal. Empty text clears it."""
        if text != self._progress and sys.stderr.isatty():
            click.echo(f"\r\x1b[K{text}", err=True, nl=False)
        self._progress = text

    def diff(self, text: str, indent: int) -> None:
        for line in text.rstrip("\n").split("\n"):
            self.line(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]), indent)

    def fields(self, fields: Mapping[str, Any]) -> None:
        width = max(map(len, fields)) + 2
        for name, value in fields.items():
            if value not in (None, ""):
                self.line(name.ljust(width) + str(value).replace("\n", "\n" + " " * width))

    def listing(self, name: str, items: Iterable[dict[str, Any]], columns: Mapping[str, Column]) -> None:
        """A table, or in JSON the whole items under `name`. A column is a key, or a function of the item."""
        listed = list(items)
        if self.as_json:
            self.json({name: listed})
            return
        if not listed:
            self.line(f"No {name}.")
            return
        rows = [[_cell(item[by] if isinstance(by, str) else by(item)) for by in columns.values()] for item in listed]
        rows.insert(0, [heading.upper() for heading in columns])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            click.echo("  ".join(map(_padded, row, widths)).rstrip())


def _padded(cell: str, width: int) -> str:
    """A colour's codes take no room, so `ljust` would fall short."""
    shown = click.style(cell, fg=COLOURS[cell]) if cell in COLOURS else cell
    return shown + " " * (width - len(cell))


def _cell(value: Any) -> str:
    return "" if value is None else printable(str(value).partition("\n")[0][:200])
