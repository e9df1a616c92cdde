"""`muster reports`: what past runs did."""

from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError
from muster.operator.options import DefaultListGroup, Duration, complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List and show the reports of runs."""


@command.command("list")
@click.option("--node", shell_complete=complete_node)
@click.option("--status", type=click.Choice(["unchanged", "changed", "failed", "skipped"]))
@click.option("--drift", is_flag=True, help="Only runs that found drift.")
@click.option("--since", type=Duration(), help="Only runs within this long.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_client
def list_reports(client: "Client", output: "Output", since: float | None, limit: int, **filters: Any) -> None:
    """List reports, newest first."""
    import time

    from muster.output.console import ago

    output.listing(
        "reports",
        client.items("/reports", most=limit, since=since and time.time() - since, **filters),
        {
            "report": "id",
            "node": "node",
            "when": lambda report: ago(report["at"]),
            **{name: name for name in ("status", "catalog", "changed", "drift", "pending", "error")},
        },
    )


@command.command()
@click.argument("report")
@with_client
def show(client: "Client", output: "Output", report: str) -> None:
    """Show a report, with its diffs. REPORT is its number, or a node's name for that node's last."""
    from muster.operator.client import path_segment
    from muster.output.console import ago

    if not report.isdigit():
        last = next(client.items("/reports", most=1, node=report), None)
        if last is None:
            raise CommandError(f"There is no report from {report!r}")
        report = str(last["id"])
    found = client.get(f"/reports/{path_segment(report)}")
    output.document(found)
    output.fields(
        {
            "Node": found["node"],
            "Status": found["status"] + (" (noop)" if found["noop"] else ""),
            "When": f"{ago(found['at'])}, in {found['seconds']:.1f} s",
            "Code": found["version"] and f"{found['environment']} at {found['version'][:12]}",
            "Catalog": found["catalog"].replace("_", " "),
            "Run": found["run"],
            "Error": found["error"],
        }
    )
    for resource in found["resources"]:
        _show_resource(output, resource, found["logs"])


def _show_resource(output: "Output", resource: dict[str, Any], logs: list[dict[str, Any]]) -> None:
    from muster.output.console import COLOURS

    has_failed, cause = resource["status"] == "failed", resource.get("cause")
    # "Failed (intended)" would read as if the failure were.
    remark = f" ({cause})" if cause and not (has_failed and cause == "intended") else ""
    output.line(f"\n{resource['ref']} {resource['status']}{remark}", COLOURS.get(resource["status"]))
    if resource.get("message"):
        output.line(str(resource["message"]), indent=2)
    for event in resource.get("events", ()):
        output.line(f"{event['property']}: {event.get('previous')} -> {event.get('desired')}", indent=2)
        if event.get("diff"):
            output.diff(str(event["diff"]), 4)
    for log in logs if has_failed else ():
        # Puppet names a log's source by the resource's whole path, and then its property.
        is_own = f"/{resource['ref']}/" in f"/{log.get('source')}/"
        if is_own and log["message"] != resource.get("message"):
            output.line(f"| {log['message']}", indent=2)
