"""`muster schedules`: the jobs that are to start later."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List and remove schedules. To make one, give --at or --cron to the command that would start its job."""


@command.command("list")
@with_client
def list_schedules(client: "Client", output: "Output") -> None:
    """List schedules, newest first."""
    from muster.output.console import ago

    output.listing(
        "schedules",
        client.items("/schedules"),
        {
            "schedule": "id",
            "starts": lambda schedule: f"{schedule['kind']} {schedule['name'][:40]}".strip(),
            "target": lambda schedule: schedule["target"][:40],
            "when": _when,
            "next": lambda schedule: ago(schedule["next_at"]),
            "by": "actor",
            "last": _last,
        },
    )


@command.command()
@click.argument("number", type=click.IntRange(1), metavar="SCHEDULE")
@with_client
def remove(client: "Client", output: "Output", number: int) -> None:
    """Remove a schedule. What it has started goes on."""
    output.document(client.delete(f"/schedules/{number}"))
    output.line(f"Removed schedule {number}.")


def _when(schedule: "Record") -> str:
    window = f", within {schedule['window'] / 60:g}m" if schedule["window"] else ""
    return (f"{schedule['cron']} {schedule['timezone']}" if schedule["cron"] else "once") + window


def _last(schedule: "Record") -> str:
    if schedule["last_error"]:
        return f"not started: {schedule['last_error']}"
    noun = "run" if schedule["kind"] == "runbook" else "job"
    return f"{noun} {schedule['last_started']}" if schedule["last_started"] else ""
