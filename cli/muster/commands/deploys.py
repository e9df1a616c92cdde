"""`muster deploys`: the history of code."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--environment")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_client
def command(client: "Client", output: "Output", environment: str | None, limit: int) -> None:
    """List deploys, newest first."""
    from muster.output.console import ago

    output.listing(
        "deploys",
        client.items("/deploys", most=limit, environment=environment),
        {
            "deploy": "id",
            "environment": "environment",
            "version": lambda deploy: deploy["version"][:12],
            "state": lambda deploy: "live" if deploy["live"] else deploy["state"],
            "when": lambda deploy: ago(deploy["at"]),
            "by": "actor",
            "source": "source",
        },
    )
