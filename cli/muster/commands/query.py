"""`muster query`: asks the fleet a question in PQL."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@click.argument("query")
@with_client
def command(client: "Client", output: "Output", query: str) -> None:
    """Ask about nodes, facts, resources or reports, in PuppetDB's PQL or as its AST.

    For example: muster query 'inventory[certname, facts.os.name] { facts.processors.count > 8 }'
    """
    from functools import partial

    rows = client.post("/query", {"query": query})["rows"]
    if output.as_json:
        output.json(rows)
    else:
        output.listing("rows", rows, {name: partial(_cell, name) for name in (rows[0] if rows else ())})


def _cell(name: str, row: dict[str, Any]) -> str | None:
    import json

    value = row[name]
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
