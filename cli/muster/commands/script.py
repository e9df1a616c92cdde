"""`muster script`: copies a script to nodes and runs it."""

import base64
import os
from typing import TYPE_CHECKING, Any

import click

from muster.operator.acting import (
    environment_option,
    read_file,
    read_pairs,
    start_action,
    variables_option,
    with_action_options,
)

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group()
def command() -> None:
    """Run a script on nodes."""


@command.command()
@click.argument("script")
@click.argument("arguments", nargs=-1)
@environment_option
@variables_option
@with_action_options
def run(
    client: "Client",
    output: "Output",
    script: str,
    arguments: tuple[str, ...],
    variables: tuple[str, ...],
    **options: Any,
) -> None:
    """Run SCRIPT on nodes, and show what each printed.

    SCRIPT is a file here, or else MODULE/scripts/FILE in the deployed code. Put `--` before ARGUMENTS that start with a
    dash. The exit status is 0 only if it succeeded on every node.
    """
    action = {"script": script, "arguments": arguments, "variables": read_pairs(variables, "variable")}
    if os.path.isfile(script) or script.startswith(("/", "./", "../")):
        action["content"] = base64.b64encode(read_file(script)).decode()
    start_action(client, output, "script", action, **options)
