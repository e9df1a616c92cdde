"""`muster whoami`: who the orchestrator takes you for."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_client
def command(client: "Client", output: "Output") -> None:
    """Show your name and roles, and when your token ends."""
    from muster.output.console import ago

    me = client.get("/whoami")
    output.document(me)
    ends = f"ends {ago(me['expires_at'])}" if me["expires_at"] else "has no end"
    output.line(f"{me['name']} ({', '.join(me['roles']) or 'no role'}) at {client.url}. Token {me['token']} {ends}.")
