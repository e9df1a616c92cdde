"""`muster approvals`: changes to protected environments, which wait for a second person."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output

_number = click.argument("number", type=click.IntRange(1))


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, read, approve and reject changes to protected environments."""


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those that have been decided.")
@with_client
def list_approvals(client: "Client", output: "Output", everything: bool) -> None:
    """List the changes that wait, newest first."""
    from muster.output.console import ago

    output.listing(
        "approvals",
        client.items("/approvals", state=None if everything else "pending"),
        {
            "id": "id",
            "state": "state",
            "by": "actor",
            "asked": lambda row: ago(row["at"]),
            "approved by": lambda row: ", ".join(row["approvers"]),
            "change": lambda row: row["summary"][:100],
        },
    )


@command.command()
@_number
@with_client
def show(client: "Client", output: "Output", number: int) -> None:
    """Show a change with its plan. The exit status is 1 if a node would fail to compile."""
    from muster.operator.plans import follow_plan

    found = client.get(f"/approvals/{number}")
    output.line(found["summary"])
    output.line(f"{found['actor']} asked for it, and it is {found['state']}. {found['outcome'] or ''}".rstrip())
    if found["plan"] is None:
        output.document({"approval": found})
        return
    output.line()
    follow_plan(client, output, found["plan"], as_markdown=False, detailed_exitcodes=False, more={"approval": found})


@command.command()
@_number
@with_client
def approve(client: "Client", output: "Output", number: int) -> None:
    """Approve someone else's change, which is then carried out."""
    found = client.post(f"/approvals/{number}/approve")
    output.document(found)
    output.line(found["outcome"] or "Approved. Nobody knows who made a push, so one more person must approve it.")


@command.command()
@_number
@with_client
def reject(client: "Client", output: "Output", number: int) -> None:
    """Reject a change, or withdraw your own."""
    output.document(client.post(f"/approvals/{number}/reject"))
    output.line(f"Rejected approval {number}.")
