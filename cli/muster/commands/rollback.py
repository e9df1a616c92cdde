"""`muster rollback`: returns an environment to earlier code."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import with_client, with_pacing, without_none
from muster_model.environments import DEFAULT_ENVIRONMENT

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--environment", default=DEFAULT_ENVIRONMENT, show_default=True)
@click.option("--to", type=int, metavar="DEPLOY", help="A deploy from `muster deploys`.")
@click.option(
    "--run", is_flag=True, help="Run the nodes that this touches, rather than wait. The options below imply it."
)
@with_pacing
@with_client
def command(
    client: "Client", output: "Output", environment: str, to: int | None, run: bool, detach: bool, **pacing: Any
) -> None:
    """Take back an unfinished rollout, or else the last deploy.

    The environment switches at once, unless there are canaries. With --run, the exit status is 0 only if each node
    that this touches has applied it, pull-only ones aside.
    """
    from muster.operator.deploying import roll_back

    roll_back(client, output, environment, {"to": to, "run": without_none(pacing) or run}, detach=detach)
