"""`muster rollback`: returns an environment to earlier code."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import with_client, with_pacing, without_none

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.option("--environment", default="production", show_default=True)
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
    from muster.operator.client import path_segment
    from muster.operator.deploying import follow_deploy

    body = {"to": to, "run": without_none(pacing) or run}
    deploy = client.post(f"/environments/{path_segment(environment)}/rollback", body)
    result = follow_deploy(client, output, deploy, detach=detach)
    if any(_keeps_withdrawn_code(node) for node in result["nodes"]):
        result["succeeded"] = False
    output.document(result)
    if not result["succeeded"]:
        raise SystemExit(1)


def _keeps_withdrawn_code(node: dict[str, Any]) -> bool:
    if node["status"] in ("unchanged", "changed"):
        return bool(node["noop"] and node["pending"])
    return node["status"] == "failed" or not node["pull_only"]
