"""`muster down`: ends a fleet that `muster up` started."""

from pathlib import Path

import click

from muster.errors import fleet_errors


@click.command("down")
@click.option("--dir", "folder", required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """End a local fleet's processes. Its state stays, for the next `muster up`."""
    from muster.local.processes import Processes

    with fleet_errors():
        processes = Processes(folder)
        was_running = processes.any_running()
        processes.stop_all()
    click.echo(f"The fleet in {folder} is down." if was_running else f"No fleet is running in {folder}.")
