"""`muster pins`: the nodes that are pinned to a branch."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_client
def command(client: "Client", output: "Output") -> None:
    """List the pins to a branch that have not ended."""
    from muster.output.console import ago

    output.listing(
        "pins",
        client.items("/pins"),
        {
            "node": "node",
            "environment": "environment",
            "ends": lambda pin: ago(pin["until"]),
            "by": "actor",
            "reason": "reason",
        },
    )
