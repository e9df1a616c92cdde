"""`muster backups`: lists the files that runs have backed up, and restores them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster.errors import fleet_errors
from muster.options.vardir import vardir_option
from muster.services import config_option

if TYPE_CHECKING:
    from muster_agent.backups import Backup, RemoteBucket


@click.group()
def command() -> None:
    """List and restore the files that runs on this machine have backed up."""


def _backups(vardir: str, path: str | None) -> "list[Backup]":
    from muster_agent.backups import list_backups
    from muster_agent.engine.step import explain
    from muster_agent.errors import ResourceError

    try:
        return [each for each in list_backups(vardir) if path is None or each.path == os.path.abspath(path)]
    except (OSError, ResourceError) as error:
        raise click.ClickException(explain(error)) from None


def _fleet_bucket(config: Path | None) -> "RemoteBucket":
    from muster_agent.service.client import LazyClient
    from muster_agent.service.filebucket import FleetBucket
    from muster_agent.service.settings import Settings
    from muster_proto.runtime.settings import load_settings

    with fleet_errors():
        settings = load_settings(Settings, config)
    return FleetBucket(LazyClient(settings.orchestrators, settings.identity_dir))


@command.command("list")
@click.argument("path", required=False)
@vardir_option
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def list_command(path: str | None, vardir: str, as_json: bool) -> None:
    """List the backups of PATH, or of every file, oldest first."""
    import json

    from muster_model.report import printable

    backups = _backups(vardir, path)
    if as_json:
        listed = [each._replace(digest=each.listed_digest)._asdict() for each in backups]
        click.echo(json.dumps({"backups": listed}, indent=2))
        return
    for each in backups:
        click.echo(f"{each.time}  {each.listed_digest[:12]}  {printable(each.path)}")


@command.command()
@click.argument("path")
@click.option("--digest", default="", help="The start of the backup's digest.  [default: the latest]")
@click.option("--to", "destination", metavar="FILE", help="Write it here instead of to PATH.")
@vardir_option
@config_option("agent")
def restore(path: str, digest: str, destination: str | None, vardir: str, config: Path | None) -> None:
    """Put back a backup of PATH, with its mode and owner. What it replaces is backed up first.

    For one in the central filebucket, the agent's settings say where the fleet is.
    """
    from muster_agent import backups
    from muster_agent.engine.step import explain
    from muster_agent.errors import ResourceError

    fitting = [each for each in _backups(vardir, path) if each.listed_digest.startswith(digest)]
    if not fitting:
        raise click.ClickException(f"{vardir} has no such backup of {path}; see `muster backups list`")
    if digest and len({each.digest for each in fitting}) > 1:
        raise click.ClickException(f"more than one backup of {path} has a digest that starts with {digest}")
    destination = os.path.abspath(destination or path)
    backup = fitting[-1]
    try:
        backups.restore(
            backup, vardir, destination, _fleet_bucket(config) if backup.bucket == backups.CENTRAL else None
        )
    except (OSError, ResourceError) as error:
        raise click.ClickException(explain(error)) from None
    click.echo(f"Restored {destination} as it was at {backup.time}")
