"""`muster status`: the fleet at a glance."""

from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError
from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_client
def command(client: "Client", output: "Output") -> None:
    """Show the fleet at a glance, and its addresses."""
    from muster.output.console import ago, tally

    status = client.get("/status")
    status["processes"] = _processes(client)
    known = [process["metrics"] for process in status["processes"] if process.get("metrics")]
    status["metrics"] = list(dict.fromkeys(status["metrics"] + known))
    output.document(status)
    output.fields(
        {
            "Problem": status["problem"],
            "Nodes": tally(status.get("states") or status["nodes"]),
            "Code": "\n".join(
                f"{row['name']} at {row['version'][:12]}, {ago(row['since'])}" for row in status["environments"]
            ),
            "Rollouts": "\n".join(
                f"deploy {row['id']} to {row['environment']}: {row['state']}" for row in status["rollouts"]
            ),
            "Not deployed": "\n".join(
                f"push {row['id']} of {row['branch']} ({row['state']}): {row['reason']}"
                for row in status.get("undeployed_pushes", ())
            ),
            "Frozen": "\n".join(status["freezes"]),
            "Workers": status["workers"],
            "Lost workers": ", ".join(name.partition(":")[2] for name in status.get("lost_workers", ())),
            "Queued": tally(status["queues"]),
            "Running jobs": status["running_jobs"],
            "Awaiting approval": status["pending_enrolments"] or None,
            "Dashboard": status["dashboard"],
            "Metrics": "\n".join(status["metrics"]),
        }
    )


def _processes(client: "Client") -> list[dict[str, Any]]:
    import json

    path = client.config.processes_file
    try:
        return list(json.loads(path.read_bytes())) if path else []
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise CommandError(f"Cannot read {path}: {error}") from None
