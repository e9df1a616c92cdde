"""`muster filebucket`: the files that nodes have backed up to the fleet."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output

_BACKUP = click.argument("backup", type=click.IntRange(1))


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, get and delete the backups in the central filebucket."""


@command.command("list")
@click.option("--node", shell_complete=complete_node)
@click.option("--path", help="Only the backups of this file.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@with_client
def list_backups(client: "Client", output: "Output", node: str | None, path: str | None, limit: int) -> None:
    """List backups, newest first."""
    from muster.output.console import ago

    output.listing(
        "backups",
        client.items("/filebucket", most=limit, node=node, path=path),
        {
            "backup": "id",
            "node": "node",
            "when": lambda backup: ago(backup["at"]),
            "bytes": "size",
            "checksum": lambda backup: backup["checksum"][:12],
            "path": "path",
        },
    )


@command.command()
@_BACKUP
@click.option(
    "--to",
    "destination",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it here, readable by you alone.  [default: standard output]",
)
@with_client
def get(client: "Client", output: "Output", backup: int, destination: Path | None) -> None:
    """Fetch a backup's content, with nothing hidden. BACKUP is its number in the list."""
    from muster.errors import CommandError
    from muster_proto.runtime.storage import write_file

    if output.as_json and destination is None:
        raise click.UsageError("--json needs --to, since the content is not JSON")
    content = client.download(f"/filebucket/{backup}/content")
    if destination is None:
        click.echo(content, nl=False)
        return
    try:
        write_file(destination, content)
    except OSError as error:
        raise CommandError(f"Cannot write {destination}: {error.strerror}") from None
    output.document({"id": backup, "file": str(destination), "size": len(content)})
    output.line(f"Wrote backup {backup} to {destination}.")


@command.command()
@_BACKUP
@with_client
def delete(client: "Client", output: "Output", backup: int) -> None:
    """Delete a backup for good."""
    deleted = client.delete(f"/filebucket/{backup}")
    output.document(deleted)
    output.line(f"Deleted backup {backup}, of {deleted['path']} on {deleted['node']}.")
