"""`muster backup`: writes the fleet's keys and database to one file."""

import os
import sys
from pathlib import Path

import click

from muster.options.orchestrator import orchestrator_config, orchestrator_settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@orchestrator_config
def command(file: Path, config: Path | None) -> None:
    """Back up the fleet's CA, database and code, while it runs.

    Run it on an orchestrator's host. FILE must be new, or - for standard output. It holds the CA's key in the clear.
    """
    import tempfile

    from muster_orchestrator.backup.saving import back_up

    with orchestrator_settings(config) as settings:
        if str(file) == "-":
            if sys.stdout.isatty():
                raise click.UsageError("A backup can't go to a terminal. Name a file, or pipe it.")
            back_up(settings, sys.stdout.buffer)
            return
        if os.path.lexists(file):
            raise click.ClickException(f"{file} exists. Name a new file.")
        if not file.parent.is_dir():
            raise click.ClickException(f"There is no folder {file.parent}")
        # It takes its name only when it is whole.
        with tempfile.TemporaryDirectory(prefix=".muster-backup-", dir=file.parent) as scratch:
            draft = Path(scratch, "draft")
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as output:
                back_up(settings, output, Path(scratch))
                output.flush()
                os.fsync(output.fileno())
            draft.rename(file)
        click.echo(f"Wrote {file} ({file.stat().st_size:,} bytes). It holds the CA's key: keep it secret.")
