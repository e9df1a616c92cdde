"""`muster restore`: brings a fleet back from a backup, on SQLite or PostgreSQL."""

from pathlib import Path
from typing import IO

import click

from muster.options.orchestrator import orchestrator_config, orchestrator_settings


@click.command()
@click.argument("file", type=click.File("rb"))
@orchestrator_config
@click.option("--freeze", is_flag=True, help="Freeze every node, so that none goes back to the backup's code.")
def command(file: IO[bytes], config: Path | None, freeze: bool) -> None:
    """Restore a fleet from a backup, into an empty database.

    Run it on an orchestrator's host, with every orchestrator stopped. FILE may be - for standard input.
    """
    from datetime import UTC, datetime

    from muster_orchestrator.backup.restoring import restore

    with orchestrator_settings(config) as settings:
        restored = restore(settings, file, frozen=freeze)
    click.echo(f"Restored the fleet as it was at {datetime.fromtimestamp(restored.made_at, UTC):%Y-%m-%d %H:%M} UTC.")
    click.echo(f"Nodes: {restored.nodes:,}. Jobs cancelled: {restored.cancelled_jobs:,}. CA: {restored.ca_fingerprint}")
    click.echo("Deploys, freezes and revocations made since then are undone: make them again.")
    if freeze:
        click.echo("Every node is frozen. When the code is current, run: muster thaw '*'")
