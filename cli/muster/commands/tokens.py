"""`muster tokens`: tokens for the API, and for joining the fleet."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DefaultListGroup, Duration, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """Create, list and revoke API tokens and join tokens."""


@command.command("list")
@with_client
def list_tokens(client: "Client", output: "Output") -> None:
    """List tokens, without their secrets."""
    from muster.output.console import ago

    output.listing(
        "tokens",
        client.items("/tokens"),
        {
            **{name: name for name in ("id", "kind", "name", "role")},
            "actions": lambda token: "yes" if token.get("may_act") else "",
            "uses left": "uses_left",
            "expires": lambda token: ago(token["expires_at"]),
            "by": "created_by",
        },
    )


@command.command()
@click.argument("name")
@click.option(
    "--role", multiple=True, default=["viewer"], show_default=True, help="One of `muster roles`. It may be repeated."
)
@click.option("--expires", type=Duration(), help="[default: never]")
@click.option("--actions", is_flag=True, help="With the right to run tasks, commands and scripts, which you must have.")
@with_client
def create(
    client: "Client", output: "Output", name: str, role: tuple[str, ...], expires: float | None, actions: bool
) -> None:
    """Print a new API token. NAME is who the audit log will name."""
    made = client.post("/tokens", {"name": name, "role": ",".join(role), "seconds": expires, "may_act": actions})
    output.document(made)
    output.line(made["token"])


@command.command()
@click.option("--role", type=click.Choice(["node", "worker", "gateway"]), default="node", show_default=True)
@click.option("--uses", type=click.IntRange(1), default=1, show_default=True)
@click.option("--expires", type=Duration(), default="1h", show_default=True)
@with_client
def join(client: "Client", output: "Output", role: str, uses: int, expires: float) -> None:
    """Print a new token with which nodes or workers join the fleet."""
    made = client.post("/join-tokens", {"role": role, "uses": uses, "seconds": expires})
    output.document(made)
    output.line(made["token"])


@command.command()
@click.argument("key", metavar="ID")
@with_client
def revoke(client: "Client", output: "Output", key: str) -> None:
    """Revoke a token of either kind."""
    from muster.operator.client import path_segment

    output.document(client.delete(f"/tokens/{path_segment(key)}"))
    output.line(f"Revoked token {key}.")
