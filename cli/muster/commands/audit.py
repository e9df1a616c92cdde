"""`muster audit`: who did what."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--actor", help="Only what this token's holder did.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@with_client
def command(client: "Client", output: "Output", actor: str | None, limit: int) -> None:
    """Show the audit log, newest first."""
    from datetime import UTC, datetime

    output.listing(
        "entries",
        client.items("/audit", most=limit, actor=actor),
        {
            "when (utc)": lambda entry: f"{datetime.fromtimestamp(entry['at'], UTC):%F %T}",
            "actor": "actor",
            "action": "action",
            "subject": lambda entry: entry["subject"][:60],
            "detail": lambda entry: " ".join(f"{key}={value}" for key, value in entry["detail"].items()),
        },
    )
