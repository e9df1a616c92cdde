"""`muster plan`: what a deploy would change."""

from typing import TYPE_CHECKING

import click

from muster.operator.options import DeploySource, complete_node, with_client, with_source
from muster_model.environments import DEFAULT_ENVIRONMENT

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_source
@click.option("--target", multiple=True, shell_complete=complete_node, help="Only these nodes.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--detailed-exitcodes", is_flag=True, help="Exit 2 when a node would change, or may.")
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

    It compares what each node has with what it would get, in production unless --environment names another. Nothing is
    deployed or run. The exit status is 1 if a node would fail to compile.
    """
    from muster.operator.deploying import module_folders, upload
    from muster.operator.plans import follow_plan
    from muster.operator.targets import read_target
    from muster_proto.code.location import find_code

    # A branch under review is meant for the environment that it will be merged into, not for one of its own name.
    code = find_code(where.source, where.environment or DEFAULT_ENVIRONMENT, where.ref)[0]
    uploaded = upload(client, code, module_folders(client, where.modulepath), where.prepare, where.puppet)
    number = client.post("/plans", {**uploaded, "target": read_target(target)})["id"]
    follow_plan(client, output, number, as_markdown=as_markdown, detailed_exitcodes=detailed_exitcodes)
