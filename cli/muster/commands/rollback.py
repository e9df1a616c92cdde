"""`muster rollback`: returns an environment to earlier code."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--environment", default="production", show_default=True)
@click.option("--to", type=int, metavar="DEPLOY", help="A deploy from `muster deploys`.")
@click.option("--run", is_flag=True, help="Run the nodes that this touches, rather than wait for their timers.")
@click.option("--detach", is_flag=True, help="Start the job, and don't wait for it.")
@with_client
def command(client: "Client", output: "Output", environment: str, to: int | None, run: bool, detach: bool) -> None:
    """Take back an unfinished rollout, or else the last deploy."""
    from muster.operator.client import path_segment
    from muster.operator.deploying import follow_deploy

    deploy = client.post(f"/environments/{path_segment(environment)}/rollback", {"to": to, "run": run})
    result = follow_deploy(client, output, deploy, detach=detach)
    output.document(result)
    if not result["succeeded"]:
        raise SystemExit(1)
