"""`muster dead-letters`: the messages that were given up on."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output

ids_argument = click.argument("ids", nargs=-1, type=click.IntRange(1, 2**53))
all_option = click.option("--all", "everything", is_flag=True, help="Every dead letter.")


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, replay and drop the messages that were given up on."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@with_client
def list_letters(client: "Client", output: "Output", limit: int) -> None:
    """List them, newest first. Their content is never shown."""
    from muster.output.console import ago

    output.listing(
        "dead_letters",
        client.items("/dead-letters", most=limit),
        {
            "id": "id",
            "since": lambda letter: ago(letter["at"]),
            "kind": "kind",
            "sender": "sender",
            "bytes": "size",
            "reason": "reason",
        },
    )


@command.command()
@ids_argument
@all_option
@with_client
def replay(client: "Client", output: "Output", ids: tuple[int, ...], everything: bool) -> None:
    """Store reports and records again. Exit 1 if any is still a dead letter."""
    from muster_model.wording import counted

    replayed = client.post("/dead-letters/replay", _choice(ids, everything))
    output.document(replayed)
    for letter in replayed["kept"]:
        output.line(f"Kept {letter['id']}: {letter['reason']}", "red")
    output.line(f"Stored {counted(len(replayed['stored']), 'message')}.")
    if replayed["kept"]:
        raise SystemExit(1)


@command.command()
@ids_argument
@all_option
@with_client
def drop(client: "Client", output: "Output", ids: tuple[int, ...], everything: bool) -> None:
    """Delete them for good."""
    from muster_model.wording import counted

    dropped = client.post("/dead-letters/drop", _choice(ids, everything))
    output.document(dropped)
    output.line(f"Dropped {counted(len(dropped['dropped']), 'dead letter')}.")


def _choice(ids: tuple[int, ...], everything: bool) -> dict[str, Any]:
    if bool(ids) == everything:
        raise click.UsageError("Give either the ids from `muster dead-letters`, or --all")
    return {"ids": ids, "all": everything}
