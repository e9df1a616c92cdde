"""The options that operator commands share. It imports little, since `muster --help` loads it."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, NamedTuple

import click

from muster.errors import CommandError
from muster.options.code import puppet_option

Command = Callable[..., None]
_UNITS: Final = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


class Duration(click.ParamType[float]):
    """A parameter such as `90`, `5m` or `7d`, which gives seconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        parts = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhd]?)", str(value).strip())
        if parts is None:
            self.fail(f"{value!r} is not a duration such as 90, 30s, 5m, 2h or 7d", param, ctx)
        return float(parts[1]) * _UNITS[parts[2]]


class DefaultListGroup(click.Group):
    """A group that runs its `list` command when it is given no other."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare and not ctx.resilient_parsing else args)


def with_client(function: Command) -> Command:
    """Adds --config and --json, and calls the function with a `Client` and an `Output` first."""

    @click.option(
        "--config", envvar="MUSTER_CONFIG", type=click.Path(path_type=Path), help="The fleet's operator.toml."
    )
    @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    @functools.wraps(function)
    def connected(config: Path | None, as_json: bool, **arguments: Any) -> None:
        from contextlib import closing

        from muster.operator.client import Client
        from muster.output.console import Output, printable
        from muster_model.errors import FleetError

        output = Output(as_json)
        try:
            with closing(Client.from_file(config)) as client:
                function(client, output, **arguments)
        except (CommandError, FleetError) as error:
            output.document({"error": str(error)})
            raise CommandError(printable(str(error))) from None

    return connected


def with_pacing(function: Command) -> Command:
    for option in reversed(
        (
            click.option("--batch", metavar="N|N%", help="Run this many nodes at a time."),
            click.option(
                "--canary", type=click.IntRange(0), help="Try it on this many at a time first, and halt if any fails."
            ),
            click.option("--canaries", metavar="TARGET", help="The nodes to run first, by names or a query."),
            click.option("--pause", type=Duration(), help="Wait between batches."),
            click.option("--max-failures", type=click.IntRange(0), help="Halt when more nodes than this have failed."),
            click.option("--timeout", type=Duration(), help="How long each node's run may take.  [default: 30m]"),
            click.option("--wait", type=Duration(), help="How long to wait for an offline node.  [default: 10s]"),
            click.option("--detach", is_flag=True, help="Start the job, and don't wait for it."),
        )
    ):
        function = option(function)
    return function


class DeploySource(NamedTuple):
    """The options of `deploy` and `plan` that say where the code is, and how to take it."""

    source: str
    environment: str | None
    modulepath: str | None
    ref: str | None
    prepare: str | None
    puppet: int | None


def with_source(command: Command) -> Command:
    """Adds the options that say where code is, and passes them on as one, named `where`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        where = DeploySource(*map(arguments.pop, DeploySource._fields))
        command(where=where, **arguments)

    function: Command = gathered
    for option in reversed(
        (
            click.argument("source", metavar="DIR"),
            click.option("--environment", help="[default: the branch's or r10k's name for it, or production]"),
            click.option("--modulepath", metavar="A:B", help="Folders of modules to take along."),
            click.option("--ref", help="DIR is a git repository or URL: take this branch, tag or commit."),
            click.option(
                "--prepare", metavar="COMMAND", help="Run this in the git checkout first, to install modules."
            ),
            puppet_option("The version of Puppet that the code is for.  [default: the environment's]"),
        )
    ):
        function = option(function)
    return function


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def complete_node(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    import os

    from muster.operator.client import Client

    config = context.params.get("config") or os.environ.get("MUSTER_CONFIG")
    try:
        client = Client.from_file(Path(config) if config else None)
        return [node["name"] for node in client.items("/nodes", most=200, target=f"{start}*")]
    except CommandError:
        return []
