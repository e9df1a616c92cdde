"""Says what is live after a deploy, and which nodes differ from that."""

from sqlalchemy import Connection

from muster_model.states import DEPLOY_UNDER_WAY, DeployState
from muster_model.wording import counted, some_names
from muster_orchestrator.store.deploys import live_deploy, pinned_nodes
from muster_orchestrator.store.job_nodes import nodes_left_out
from muster_orchestrator.store.rows import DeployRow


class DeployStanding(DeployRow):
    """A deploy, with what its environment has now, which `summary` says in words.

    `pinned` counts the nodes that have its code although it is not live, and `left_out` those that its job has not
    brought the code to.
    """

    live: bool
    live_deploy: int | None
    live_version: str | None
    pinned: int
    left_out: int
    summary: str


def standing_of(connection: Connection, deploy: DeployRow) -> DeployStanding:
    current = live_deploy(connection, deploy["environment"])
    pinned = pinned_nodes(connection, deploy["id"])
    left_out = nodes_left_out(connection, deploy["job"]) if deploy["job"] else []
    is_live = current is not None and current["id"] == deploy["id"]
    return {
        **deploy,
        "live": is_live,
        "live_deploy": current["id"] if current else None,
        "live_version": current["version"] if current else None,
        "pinned": len(pinned),
        "left_out": len(left_out),
        "summary": _live_summary(deploy, left_out) if is_live else _other_summary(deploy, current, pinned),
    }


def _live_summary(deploy: DeployRow, left_out: list[str]) -> str:
    text = f"Deploy {deploy['id']} is live: {deploy['environment']} is at {deploy['version'][:12]}."
    if left_out:
        text += f" Its job has not brought it to {counted(len(left_out), 'node')}: {some_names(left_out)}."
    return text


def _other_summary(deploy: DeployRow, current: DeployRow | None, pinned: list[str]) -> str:
    if current is None:
        return f"Deploy {deploy['id']} is not live: {deploy['environment']} has been removed."
    waits = deploy["state"] in (*DEPLOY_UNDER_WAY, DeployState.HALTED)
    verb = "stays" if waits else "is"
    text = (
        f"Deploy {deploy['id']} is not live: "
        f"{deploy['environment']} {verb} at {current['version'][:12]} (deploy {current['id']})."
    )
    if pinned:
        text += f" The new code is on {counted(len(pinned), 'node')}: {some_names(pinned)}."
    return text
