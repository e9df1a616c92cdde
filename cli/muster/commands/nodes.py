"""`muster nodes`: lists and searches the fleet."""

from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError
from muster.operator.options import complete_node, with_client
from muster_model.wording import some_names

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("target", nargs=-1, shell_complete=complete_node)
@click.option("--fact", "facts", multiple=True, metavar="PATH", help="Also show this fact, such as os.release.major.")
@click.option("--names", is_flag=True, help="Print only the names, one a line.")
@with_client
def command(client: "Client", output: "Output", target: tuple[str, ...], facts: tuple[str, ...], names: bool) -> None:
    """List nodes: all, or those that match TARGET."""
    from functools import partial

    from muster.operator.targets import read_target
    from muster.output.console import Column, ago

    body = {"target": read_target(target)}
    nodes = list(client.items("/nodes/search", body))
    if target and not nodes:
        raise CommandError(f"No node matches {body['target'][:200]!r}")
    if names and not output.as_json:
        for node in nodes:
            output.line(node["name"])
        return
    for path in facts:
        values = {row["node"]: row["value"] for row in client.items("/facts/search", body, path=path)}
        for node in nodes:
            node.setdefault("facts", {})[path] = values.get(node["name"])
    columns: dict[str, Column] = {
        "name": "name",
        "status": lambda node: node.get("state", node["status"]),
        "environment": "environment",
        "last run": lambda node: ago(node["reported_at"]),
        "drift": "drift",
        "release": lambda node: node.get("release"),
        **{path: partial(_fact, path) for path in facts},
        "notes": _notes,
    }
    output.listing("nodes", nodes, columns)


def _fact(path: str, node: dict[str, Any]) -> Any:
    return node["facts"][path]


def _notes(node: dict[str, Any]) -> str:
    notes = (
        node["frozen"] and f"frozen: {node['frozen']}",
        node.get("branch") and f"has the code of {node['branch']}",
        node.get("partial") and "partly applied",
        node.get("unrefreshed") and f"failed to refresh {some_names(node['unrefreshed'])}",
        node["pinned"] and f"in a rollout of {node['pinned'][:12]}",
        node["expired"] and "expired",
        node["pending"] and f"{node['pending']} pending",
        node["flapping"] and f"{node['flapping']} flapping",
        node["pull_only"] and "pull-only",
        node["error"],
    )
    return "; ".join(filter(None, notes))
