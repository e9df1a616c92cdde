"""`muster eval`: the value of a piece of Puppet code."""

import sys
from contextlib import redirect_stdout

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, show_messages
from muster.options.fleet import OfflineFleet, fleet_options
from muster.options.node import NodeChoice, node_options


@click.command()
@click.argument("text", metavar="CODE")
@code_options
@node_options
@fleet_options
@click.option("--json", "as_json", is_flag=True, help="Print the value as JSON.")
def command(text: str, code: Code, node: NodeChoice, fleet: OfflineFleet, as_json: bool) -> None:
    """Evaluate Puppet code and print its value.

    The code can use the functions, types and data of --code, and the facts of --facts. A CODE of - is read from
    standard input. Nothing is applied.
    """
    from muster.output.values import as_text, shown_data
    from muster_language import decode, inspect

    with (
        reported_errors(),
        code.open() as environment,
        environment.session(fleet.classified(node.load()), fleet.inventory()) as session,
    ):
        if text == "-":
            text = decode("code", sys.stdin.buffer.read()).text
        try:
            with redirect_stdout(sys.stderr):
                value = session.evaluate(text)
        finally:
            show_messages(session.take_messages())
        if as_json:
            data = shown_data(value)
        elif type(value) is str:
            data = value
        else:
            data = inspect(value)
    click.echo(as_text(data, as_json), nl=False)
