"""`muster unpin`: ends a pin to a branch."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("target", nargs=-1, required=True, shell_complete=complete_node)
@with_client
def command(client: "Client", output: "Output", target: tuple[str, ...]) -> None:
    """Let pinned nodes go back to their own environments at their next run."""
    from muster.operator.targets import read_target
    from muster_model.wording import counted, some_names

    ended = client.post("/unpin", {"target": read_target(target)})
    output.document(ended)
    names = ended["nodes"]
    output.line(f"Unpinned {counted(len(names), 'node')}: {some_names(names)}" if names else "None of them was pinned.")
    if not ended["delivered"]:
        output.note("The broker is away, so the workers have not heard yet. They will when it is back.")
