"""`muster freeze`: stops nodes from changing."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("target", nargs=-1, required=True, shell_complete=complete_node)
@click.option("--reason", required=True, help="Shown with each frozen node, and kept in the audit log.")
@with_client
def command(client: "Client", output: "Output", target: tuple[str, ...], reason: str) -> None:
    """Make every run on these nodes a noop, until `muster thaw`."""
    from muster.operator.targets import read_target
    from muster_model.wording import counted, some_names

    frozen = client.post("/freeze", {"target": read_target(target), "reason": reason})
    output.document(frozen)
    output.line(f"Froze {counted(len(frozen['nodes']), 'node')}: {some_names(frozen['nodes'])}")
    if not frozen["delivered"]:
        output.note("The broker is away, so the nodes have not heard yet. They will when it is back.")
        raise SystemExit(1)
