"""`muster thaw`: ends a freeze."""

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
    """Let frozen nodes change again."""
    from muster.operator.targets import read_target
    from muster_model.wording import counted, some_names

    thawed = client.post("/thaw", {"target": read_target(target)})
    output.document(thawed)
    names = thawed["nodes"]
    output.line(f"Thawed {counted(len(names), 'node')}: {some_names(names)}" if names else "None of them was frozen.")
    if not thawed["delivered"]:
        output.note("The broker is away, so the nodes have not heard yet. They will when it is back.")
