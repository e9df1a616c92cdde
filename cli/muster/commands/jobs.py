"""`muster jobs`: the runs and actions that were asked for."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import DefaultListGroup, with_client, with_pacing, without_none
from muster_model.states import JobState

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, watch, cancel, retry and resume jobs."""


@command.command("list")
@click.option("--state", type=click.Choice([state.value for state in JobState]))
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_client
def list_jobs(client: "Client", output: "Output", state: str | None, limit: int) -> None:
    """List jobs, newest first."""
    from muster.output.console import ago, tally

    output.listing(
        "jobs",
        client.items("/jobs", most=limit, state=state),
        {
            "job": "id",
            "state": "state",
            "started": lambda job: ago(job["created_at"]),
            "by": "actor",
            "does": lambda job: f"{action['kind']} {action['name'][:40]}" if (action := job.get("action")) else "run",
            "target": lambda job: job["target"][:50],
            "nodes": lambda job: tally(job["counts"]),
        },
    )


@command.command()
@click.argument("job", type=int)
@with_client
def show(client: "Client", output: "Output", job: int) -> None:
    """Show a job as it stands."""
    from muster.operator.jobs import read_job, show_job

    found = read_job(client, job)
    output.document(found)
    show_job(output, found)


@command.command()
@click.argument("job", type=int)
@with_client
def watch(client: "Client", output: "Output", job: int) -> None:
    """Follow a job to its end, and exit as `muster run` would."""
    from muster.operator.jobs import follow_job

    follow_job(client, output, job)


@command.command()
@click.argument("job", type=int)
@with_client
def cancel(client: "Client", output: "Output", job: int) -> None:
    """Start no more of a job's nodes. Those that are applying finish, and an action's processes are ended."""
    output.document(client.post(f"/jobs/{job}/cancel"))
    output.line(f"Cancelled job {job}.")


@command.command()
@click.argument("job", type=int)
@click.option("--skipped", is_flag=True, help="Also run the nodes that the job never got to.")
@click.option("--detach", is_flag=True, help="Start the job, and don't wait for it.")
@with_client
def retry(client: "Client", output: "Output", job: int, skipped: bool, detach: bool) -> None:
    """Run a job's failed and unreachable nodes again."""
    from muster.operator.jobs import follow_job

    follow_job(client, output, client.post(f"/jobs/{job}/retry", {"skipped": skipped})["id"], detach=detach)


@command.command()
@click.argument("job", type=int)
@click.option("--force", is_flag=True, help="Do without canaries and a limit of failures. A rollout goes live at once.")
@with_pacing
@with_client
def resume(client: "Client", output: "Output", job: int, force: bool, detach: bool, **pacing: Any) -> None:
    """Go on with a halted or cancelled job, and with its rollout. Options that are left out stay as they were."""
    from muster.operator.jobs import follow_job

    if pacing["canaries"]:
        raise click.UsageError("Canaries are named when a job starts, not when it is resumed")
    resumed = client.post(f"/jobs/{job}/resume", {"force": force, **without_none(pacing)})
    follow_job(client, output, resumed["id"], detach=detach)
