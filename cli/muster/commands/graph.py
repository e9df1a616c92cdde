"""`muster graph`: a catalog's resources and relationships as a picture."""

import sys
from contextlib import redirect_stdout

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, show_messages
from muster.options.fleet import OfflineFleet, fleet_options
from muster.options.node import NodeChoice, node_options


@click.command()
@code_options
@node_options
@fleet_options
@click.option("--format", "form", type=click.Choice(["dot", "svg"]), default="dot", show_default=True)
@click.option("--classes", is_flag=True, help="Show only classes, each with the relationships of its resources.")
def command(code: Code, node: NodeChoice, fleet: OfflineFleet, form: str, classes: bool) -> None:
    """Draw a node's catalog, as DOT or SVG.

    An arrow points at what is applied later. Dashes are automatic relationships, dots are containment, and a
    dependency cycle is red.
    """
    from muster_language import as_dot, as_svg, graph_errors, picture_of
    from muster_model.graph import Graph

    with reported_errors(), code.open() as environment, redirect_stdout(sys.stderr):
        compiled = environment.compile(fleet.classified(node.load()), fleet.inventory())
    graph = Graph(compiled.catalog)
    show_messages([*compiled.messages, *[("warning", str(error)) for error in graph_errors(compiled.catalog)]])
    draw = as_svg if form == "svg" else as_dot
    click.echo(draw(picture_of(graph, classes), compiled.catalog["name"]), nl=False)
