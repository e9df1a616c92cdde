"""`muster history`: where a resource is, and when it last changed."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("resource")
@with_client
def command(client: "Client", output: "Output", resource: str) -> None:
    """List the nodes that have a resource, and when it last changed.

    RESOURCE is written as in a manifest: 'File[/etc/motd]'.
    """
    from muster.output.console import ago

    output.listing(
        "nodes",
        client.items("/resources", resource=resource),
        {
            "node": "node",
            "last changed": lambda row: ago(row["changed_at"]),
            "cause": "cause",
            "report": "report",
            "times drifted": "drifts",
        },
    )
