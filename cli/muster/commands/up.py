"""`muster up`: a whole fleet on this machine."""

import os
import shlex
import signal
import time
from contextlib import closing, suppress
from pathlib import Path

import click

from muster.errors import fleet_errors
from muster.options.code import ignore_option, puppet_option
from muster.options.mounts import fileserver_option


@click.command("up")
@click.option("--dir", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="For all state.")
@click.option(
    "--code",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A control repo to deploy. A new fleet gets the example by default. Its agents apply it to THIS machine.",
)
@click.option(
    "--hiera-config",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="The hiera.yaml of the global layer, for the workers.",
)
@click.option("--modulepath", metavar="A:B", help="Folders of modules beside the control repo's own.")
@puppet_option("The version of Puppet that the code is for; OpenVox is 8. 7 for a new fleet.")
@ignore_option
@fileserver_option
@click.option("--workers", type=click.IntRange(1, 64), help="2 for a new fleet.")
@click.option("--agents", type=click.IntRange(0, 500), help="3 for a new fleet.")
@click.option(
    "--interval", type=click.IntRange(0, 10**8), help="Seconds between timed runs, or 0. 1800 for a new fleet."
)
@click.option("--reports", metavar="A,B", help="Report processors to run, or none. DIR/processors is their confdir.")
@click.option("--reporturl", metavar="URL", help="Where the report processor http posts.")
@click.option("--detach", is_flag=True, help="Return once it is ready, and leave it running until `muster down`.")
def command(
    folder: Path,
    code: Path | None,
    modulepath: str | None,
    puppet: int | None,
    ignore: tuple[str, ...],
    fileserver_conf: Path | None,
    detach: bool,
    **shape: int | str | None,
) -> None:
    """Start a broker, an orchestrator, workers and agents on loopback."""
    from muster.local.launch import launch
    from muster_proto.errors import FleetError

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    modules = None if modulepath is None else tuple(os.path.abspath(each) for each in modulepath.split(":") if each)
    mounts = str(fileserver_conf) if fileserver_conf else None
    click.echo(f"Starting a fleet in {folder}", err=True)
    with fleet_errors():
        try:
            fleet = launch(folder.resolve(), code, puppet, ignore, modulepath=modules, fileserver_conf=mounts, **shape)
        except FleetError as refusal:
            raise click.ClickException(str(refusal)) from None
    with closing(fleet.client()) as client:
        dashboard = client.get("/status")["dashboard"]
    click.echo(f"The fleet is ready. Its dashboard is at {dashboard}")
    click.echo(f"Sign in with the token in {fleet.operator_config}")
    click.echo(f"  export MUSTER_CONFIG={shlex.quote(str(fleet.operator_config))}")
    click.echo("  muster run '*'")
    click.echo(f"  muster down --dir {shlex.quote(str(folder))}" if detach else "Ctrl-C ends it.")
    if not detach:
        with suppress(KeyboardInterrupt):
            while fleet.processes.running("broker"):
                time.sleep(0.5)
        fleet.processes.stop_all()
