"""The flag by which several commands take Puppet's `fileserver.conf`."""

from pathlib import Path

import click


def _checked(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    if path is None:
        return None
    from muster_orchestrator.mounts.config import read_conf
    from muster_proto.errors import Refused

    try:
        notes = read_conf(path).notes
    except Refused as error:
        raise click.ClickException(str(error)) from None
    for note in notes:
        click.echo(f"Warning: {note}", err=True)
    return path.absolute()


fileserver_option = click.option(
    "--fileserver-conf",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_checked,
    help="Puppet's fileserver.conf, for sources in its mounts.",
)
