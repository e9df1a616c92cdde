"""`muster plan`: what a deploy would change."""

from typing import TYPE_CHECKING

import click

from muster.errors import CommandError
from muster.operator.options import DeploySource, complete_node, with_client, with_source

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_source
@click.option("--target", multiple=True, shell_complete=complete_node, help="Only these nodes.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--detailed-exitcodes", is_flag=True, help="Exit 2 when a catalog would change.")
@with_client
def command(
    client: "Client",
    output: "Output",
    where: DeploySource,
    target: tuple[str, ...],
    as_markdown: bool,
    detailed_exitcodes: bool,
) -> None:
    """Show which nodes' catalogs a deploy of DIR would change, and how.

    It compares with the deployed code, of production unless --environment names another. Nothing is deployed or run.
    The exit status is 1 if a node would fail to compile.
    """
    from muster.operator.deploying import module_folders, upload
    from muster.operator.plans import markdown, show_plan
    from muster.operator.targets import read_target
    from muster_proto.code.location import find_code

    # A branch under review is meant for the environment that it will be merged into, not for one of its own name.
    code = find_code(where.source, where.environment or "production", where.ref)[0]
    uploaded = upload(client, code, module_folders(client, where.modulepath), where.prepare, where.puppet)
    number = client.post("/plans", {**uploaded, "target": read_target(target)})["id"]
    for plan in client.follow(f"/plans/{number}"):
        output.progress(f"Compiled {plan['done']:,} of {plan['total']:,} nodes")
    output.progress("")
    if plan["error"]:
        raise CommandError(plan["error"])
    results = list(client.items(f"/plans/{number}/nodes"))
    plan["nodes"] = [{key: node[key] for key in ("name", "changes", "error")} for node in results if node["differs"]]
    plan["notes"] = [{"name": node["name"], "note": node["note"]} for node in results if node["note"]]
    plan["compiled"] = [node["name"] for node in results if node["compiled"]]
    output.document(plan)
    if as_markdown:
        output.line(markdown(plan))
    else:
        show_plan(output, plan)
    if any(node["error"] for node in plan["nodes"]):
        raise SystemExit(1)
    if detailed_exitcodes and plan["nodes"]:
        raise SystemExit(2)
