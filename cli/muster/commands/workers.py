"""`muster workers`: the pool that compiles."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List and revoke workers."""


@command.command("list")
@click.option("--release", help="Only those of a release, a glob, or a comparison such as '<0.2.0'.")
@with_client
def list_workers(client: "Client", output: "Output", release: str | None) -> None:
    """List the workers that are present."""
    from muster.output.console import ago

    output.listing(
        "workers",
        client.items("/workers", release=release),
        {
            "name": lambda worker: worker["name"].partition(":")[2],
            "host": "host",
            "pid": "pid",
            "processes": lambda worker: f"{worker['processes']} ({worker['min_processes']}:{worker['max_processes']})",
            "busy": "busy",
            "started": lambda worker: ago(worker["started_at"]),
            "release": "release",
            "metrics": "metrics",
        },
    )


@command.command()
@click.argument("name")
@with_client
def revoke(client: "Client", output: "Output", name: str) -> None:
    """Revoke a worker's certificate, and cut it off. NAME may also be gateway:NAME or broker:main."""
    from muster.operator.client import path_segment

    revoked = client.delete(f"/workers/{path_segment(name)}")
    output.document(revoked)
    output.line(f"Revoked {revoked['name']}.")
    if not revoked["delivered"]:
        output.note("The broker is away, so the fleet has not heard yet. It will when the broker is back.")
