"""The options of a run on this machine."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _tags(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(tag.strip() for text in given for tag in text.split(",") if tag.strip())


def run_options(command: Command) -> Command:
    """Adds `noop`, `tags`, `skip_tags`, `as_json` and `verbose`."""
    tags: dict[str, Any] = {"metavar": "A,B", "multiple": True, "callback": _tags}
    options = (
        click.option("--noop", is_flag=True, help="Show what would change, and change nothing."),
        click.option("--tags", help="Apply only resources with these tags.", **tags),
        click.option("--skip_tags", "--skip-tags", help="Leave these out.", **tags),
        click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
        click.option("-v", "--verbose", is_flag=True, help="Also show what is skipped, and why."),
    )
    for option in reversed(options):
        command = option(command)
    return command
