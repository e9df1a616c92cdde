"""`muster node`: one node, from its request to join until it retires."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import complete_node, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


_named = click.argument("name", shell_complete=complete_node)


def _code_of(node: dict[str, Any]) -> str:
    """A branch that was applied only in part has not moved the node's version."""
    return str(node["branch"] if node.get("branch") and not node["partial"] else node["environment"])


@click.group()
def command() -> None:
    """Show, approve and retire a node."""


@command.command()
@_named
@with_client
def show(client: "Client", output: "Output", name: str) -> None:
    """Show a node's state."""
    from muster.operator.client import path_segment
    from muster.output.console import ago, tally

    node = client.get(f"/nodes/{path_segment(name)}")
    output.document(node)
    output.fields(
        {
            "Name": node["name"],
            "Status": node.get("state", node["status"]),
            "Code": node["version"] and f"{_code_of(node)} at {node['version'][:12]}",
            "Branch": node.get("branch") and f"{node['branch']}, until its next full run",
            "Failed to refresh": ", ".join(node.get("unrefreshed", ())),
            "Last run": ago(node["reported_at"]) + (f", report {node['report']}" if node["report"] else ""),
            "Resources": tally({count: node[count] for count in ("changed", "drift", "flapping", "pending")}),
            "Frozen": node["frozen"],
            "Rollout": node["pinned"] and node["pinned"][:12],
            "Release": node.get("release"),
            "Enrolled": ago(node["enrolled_at"]),
            "Extensions": ", ".join(f"{key}={value}" for key, value in node["extensions"].items()),
            "Error": node["error"],
        }
    )


@command.command()
@_named
@with_client
def facts(client: "Client", output: "Output", name: str) -> None:
    """Print a node's last facts, in JSON."""
    from muster.operator.client import path_segment

    output.json(client.get(f"/nodes/{path_segment(name)}/facts")["facts"])


@command.command()
@_named
@with_client
def catalog(client: "Client", output: "Output", name: str) -> None:
    """Print a node's last catalog, in JSON, with secrets hidden."""
    from muster.operator.client import path_segment

    output.json(client.get(f"/nodes/{path_segment(name)}/catalog"))


@command.command()
@with_client
def pending(client: "Client", output: "Output") -> None:
    """List the requests to join that await approval."""
    from muster.output.console import ago

    output.listing(
        "requests",
        client.items("/enrolments"),
        {
            "name": "name",
            "asked": lambda request: ago(request["requested_at"]),
            "fingerprint": "key_fingerprint",
            "extensions": lambda request: ", ".join(f"{key}={value}" for key, value in request["extensions"].items()),
        },
    )


@command.command()
@click.argument("name")
@click.option("--fingerprint", help="Approve only if the request's key has this SHA-256.")
@with_client
def approve(client: "Client", output: "Output", name: str, fingerprint: str | None) -> None:
    """Let a waiting node join."""
    from muster.operator.client import path_segment

    output.document(client.post(f"/enrolments/{path_segment(name)}/approve", {"fingerprint": fingerprint}))
    output.line(f"Approved {name}.")


@command.command()
@click.argument("name")
@with_client
def reject(client: "Client", output: "Output", name: str) -> None:
    """Refuse a waiting node."""
    from muster.operator.client import path_segment

    output.document(client.post(f"/enrolments/{path_segment(name)}/reject"))
    output.line(f"Rejected {name}.")


@command.command()
@_named
@with_client
def retire(client: "Client", output: "Output", name: str) -> None:
    """Revoke a node's certificate, cut it off, and withdraw its exports."""
    from muster.operator.client import path_segment

    retired = client.delete(f"/nodes/{path_segment(name)}")
    output.document(retired)
    output.line(f"Retired {name}.")
    if not retired["delivered"]:
        output.note("The broker is away. It will drop the node's user when it is back.")
