"""`muster environments`: the code that is deployed."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, protect and remove environments."""


@command.command("list")
@with_client
def list_environments(client: "Client", output: "Output") -> None:
    """List environments, with the versions of their code and of Puppet."""
    from muster.output.console import ago

    protected = {row["environment"] for row in client.items("/protections")}
    output.listing(
        "environments",
        client.items("/environments"),
        {
            "name": "name",
            "version": lambda row: row["version"][:12],
            "puppet": lambda row: str(row.get("puppet") or "default"),
            "deploy": "deploy",
            "since": lambda row: ago(row["since"]),
            "protected": lambda row: "yes" if row["name"] in protected else "",
        },
    )


@command.command()
@click.argument("name")
@with_client
def remove(client: "Client", output: "Output", name: str) -> None:
    """Remove an environment that no node uses."""
    from muster.operator.client import path_segment

    output.document(client.delete(f"/environments/{path_segment(name)}"))
    output.line(f"Removed {name}.")


@command.command()
@click.argument("name")
@with_client
def protect(client: "Client", output: "Output", name: str) -> None:
    """Have a second person approve each change to an environment's code."""
    from muster.operator.client import path_segment

    output.document(client.post(f"/environments/{path_segment(name)}/protect"))
    output.line(f"{name} is protected.")


@command.command()
@click.argument("name")
@with_client
def unprotect(client: "Client", output: "Output", name: str) -> None:
    """Ask to end an environment's protection, which another admin must approve."""
    from muster.operator.client import path_segment

    output.document(client.post(f"/environments/{path_segment(name)}/unprotect"))
    output.line(f"{name} is no longer protected.")
