"""Follows a job to its end, and sums it up."""

from collections import Counter
from typing import Any

from muster.operator.actions import MOST_STREAMED, LiveOutput, show_results, with_results
from muster.operator.client import Client, Record
from muster.output.console import COLOURS, Output, tally
from muster_model.groups import NODE_GROUPS
from muster_model.states import DeployState, JobState
from muster_model.wording import counted, some_names


def await_job(client: Client, output: Output, number: int, stream: bool | None = None) -> Record:
    """`stream` is whether to show an action's output as it comes."""
    live = LiveOutput(client, output, number)
    try:
        for job in client.follow(f"/jobs/{number}"):
            is_few = not output.as_json and sum(job["counts"].values()) <= MOST_STREAMED
            if job.get("action") and job["counts"]["running"] and (is_few if stream is None else stream):
                live.show_new()
            output.progress(f"Job {number}: {tally(job['counts'])}")
    except KeyboardInterrupt:
        output.progress("")
        output.note(f"Job {number} goes on. See `muster jobs watch {number}` and `muster jobs cancel {number}`.")
        raise SystemExit(130) from None
    output.progress("")
    return read_job(client, number)


def read_job(client: Client, number: int) -> Record:
    job = {**client.get(f"/jobs/{number}"), "nodes": list(client.items(f"/jobs/{number}/nodes"))}
    return with_results(client, job) if job.get("action") else job


def follow_job(
    client: Client, output: Output, number: int, *, detach: bool = False, stream: bool | None = None
) -> None:
    """Exits 1 unless every node is unchanged or changed."""
    job = read_job(client, number) if detach else await_job(client, output, number, stream)
    output.document(job)
    if detach:
        output.line(f"Started job {number} on {counted(len(job['nodes']), 'node')}.")
        return
    show_job(output, job)
    if job["deploy"]:
        show_standing(output, client.get(f"/deploys/{job['deploy']}"))
    if job["state"] != JobState.SUCCEEDED:
        raise SystemExit(1)


def show_standing(output: Output, deploy: Record) -> None:
    if deploy["state"] == DeployState.HALTED:
        resuming = f"`muster jobs resume {deploy['job']}`"
        rollback = "muster groups rollback" if deploy["environment"] == NODE_GROUPS else "muster rollback"
        output.line(f"Deploy a fix, go on with {resuming}, or take it back with `{rollback} --run`.")
    # An orchestrator of the first release gives no summary.
    if summary := deploy.get("summary"):
        colour = "yellow" if deploy["left_out"] else "green"
        output.line(summary, colour if deploy["live"] else COLOURS.get(deploy["state"], "red"))


def show_job(output: Output, job: Record) -> None:
    """Nodes with the same outcome are shown once, together."""
    if "items" in job:
        show_results(output, job)
        return
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for node in job["nodes"]:
        error = (node["error"] or "").replace(node["name"], "NODE")
        changes = tuple(line.replace(node["name"], "NODE") for line in _change_lines(node))
        groups.setdefault((node["status"], _state(node), node["noop"], error, changes), []).append(node)
    order = list(job["counts"])
    for (_, state, noop, error, changes), nodes in sorted(groups.items(), key=lambda group: order.index(group[0][0])):
        names = some_names([node["name"] for node in nodes])
        output.line(f"{counted(len(nodes), 'node')} {state}{' (noop)' if noop else ''}: {names}", COLOURS.get(state))
        for change in _change_lines(nodes[0]) if len(nodes) == 1 else changes:
            output.line(change, indent=2)
        if error:
            output.line(nodes[0]["error"] if len(nodes) == 1 else error, indent=2)
    reason = f" {job['reason']}." if job["reason"] else ""
    states = Counter(map(_state, sorted(job["nodes"], key=lambda node: order.index(node["status"]))))
    output.line(f"Job {job['id']} {job['state']}: {tally(states)}.{reason}")


def _state(node: Record) -> str:
    return str(node.get("state", node["status"]))


def _change_lines(node: Record) -> tuple[str, ...]:
    lines = []
    for change in node["changes"]:
        verb = {"pending": "would change"}.get(change["status"], change["status"])
        cause = f" ({change['cause']})" if change["cause"] in ("drift", "flapping") else ""
        lines.append(f"{change['resource']} {verb} {', '.join(change['properties'])}".rstrip() + cause)
    if node["changed"] + node["pending"] > len(lines):
        lines.append("and more, which `muster reports` shows")
    return tuple(lines)
