"""`muster pushes`: what came of each push that the git server told of."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_client
def command(client: "Client", output: "Output", limit: int) -> None:
    """List the git webhook's pushes, newest first, and what came of each."""
    from muster.output.console import ago

    output.listing(
        "pushes",
        client.items("/pushes", most=limit),
        {
            "push": "id",
            "branch": "branch",
            "when": lambda push: ago(push["at"]),
            "state": "state",
            "deploy": "deploy",
            "reason": lambda push: " ".join((push["reason"] or "").split()),
        },
    )
