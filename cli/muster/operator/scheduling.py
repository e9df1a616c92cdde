"""The options with which a command makes a schedule, instead of starting its job now."""

import functools
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import Command, Duration, without_none

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.output.console import Output

_NAMES = ("at", "cron", "timezone", "window", "until")


class Moment(click.ParamType[str]):
    """A date with its time, or a duration from now such as `+2h`. It gives ISO 8601."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            if value.startswith("+"):
                return (datetime.now(UTC) + timedelta(seconds=Duration().convert(value[1:], param, ctx))).isoformat()
            return datetime.fromisoformat(value).isoformat()
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is not a time such as '2030-01-31 02:00', 2030-01-31T02:00+01:00 or +2h", param, ctx)


def with_schedule(command: Command) -> Command:
    """Adds the options, and passes those that were given on as one, named `when`."""

    @functools.wraps(command)
    def gathered(*arguments: Any, **options: Any) -> None:
        when = without_none({name: options.pop(name) for name in _NAMES})
        if when and "at" not in when and "cron" not in when:
            raise click.UsageError(f"--{next(iter(when))} needs --at or --cron")
        command(*arguments, when=when, **options)

    function: Command = gathered
    for option in reversed(
        (
            click.option("--at", type=Moment(), help="Start it then, such as '2030-01-31 02:00' or +2h, and not now."),
            click.option(
                "--cron", metavar="EXPRESSION", help="Start it at each of these times, such as '0 2 * * SUN'."
            ),
            click.option("--timezone", metavar="ZONE", help="Of --at, --cron and --until.  [default: UTC]"),
            click.option("--window", type=Duration(), help="Start no node later than this after each time."),
            click.option("--until", type=Moment(), help="When --cron ends."),
        )
    ):
        function = option(function)
    return function


def schedule(client: "Client", output: "Output", kind: str, request: "Record", when: "Record") -> None:
    from muster.output.console import ago

    made = client.post("/schedules", {**when, kind: request})
    output.document(made)
    first = datetime.fromtimestamp(made["next_at"], UTC)
    output.line(f"Made schedule {made['id']}. It starts {ago(made['next_at'])}, at {first:%Y-%m-%d %H:%M} UTC.")
