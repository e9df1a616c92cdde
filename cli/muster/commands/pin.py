"""`muster pin`: puts nodes on a branch, for a while or for good."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import Duration, complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("target", nargs=-1, required=True, shell_complete=complete_node)
@click.option("--environment", required=True, help="The branch's environment.")
@click.option("--for", "seconds", type=Duration(), help="How long the pin lasts.  [default: until `muster unpin`]")
@click.option("--reason", default="", help="Shown with the pin.")
@with_client
def command(
    client: "Client", output: "Output", target: tuple[str, ...], environment: str, seconds: float | None, reason: str
) -> None:
    """Put these nodes in an environment from their next run, whatever their groups or classifier say."""
    from muster.operator.targets import read_target
    from muster_model.wording import counted, some_names

    body = {"target": read_target(target), "environment": environment, "seconds": seconds, "reason": reason}
    pinned = client.post("/pin", body)
    output.document(pinned)
    output.line(f"Pinned {counted(len(pinned['nodes']), 'node')} to {environment}: {some_names(pinned['nodes'])}")
    if not pinned["delivered"]:
        output.note("The broker is away, so the workers have not heard yet. They will when it is back.")
