"""`muster cache`: the catalog cache of the whole fleet."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group()
def command() -> None:
    """Clear the catalog cache."""


@command.command()
@with_client
def clear(client: "Client", output: "Output") -> None:
    """Make every node's next run compile its catalog afresh."""
    cleared = client.post("/cache/clear", {})
    output.document(cleared)
    output.line("Cleared the catalog cache. Each node's next run compiles.")
    if not cleared["delivered"]:
        output.note("The broker is away, so the workers have not heard yet. They will when it is back.")
        raise SystemExit(1)
