"""`muster command`: runs a line in the shell of nodes."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.acting import read_pairs, read_text, start_action, variables_option, with_action_options

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group()
def command() -> None:
    """Run a shell command on nodes."""


@command.command()
@click.argument("text")
@variables_option
@with_action_options
def run(client: "Client", output: "Output", text: str, variables: tuple[str, ...], **options: Any) -> None:
    """Run TEXT with /bin/sh on nodes, and show what each printed.

    With @FILE or `-` for TEXT, it is read from a file or from standard input. The exit status is 0 only if it
    succeeded on every node.
    """
    action = {"command": read_text(text), "variables": read_pairs(variables, "variable")}
    start_action(client, output, "command", action, **options)
