"""`muster migrate`: the steps of a move from Puppet."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster.errors import reported_errors
from muster.operator.options import with_client
from muster.options.code import Code, code_options
from muster.options.fleet import OfflineFleet, classifier_option, groups_option, no_decrypt_option
from muster.options.mounts import fileserver_option

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output
    from muster_model.groups.hierarchy import Hierarchy

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_EXPORTS = click.option(
    "--exports", multiple=True, metavar="FILE", type=_FILE, help="PuppetDB's answer for resources that are exported."
)


@click.group("migrate")
def command() -> None:
    """Move from Puppet: compare catalogs, import PuppetDB's data, or hand a node back."""


@command.command()
@code_options
@no_decrypt_option
@classifier_option
@groups_option
@click.option(
    "--facts",
    required=True,
    metavar="DIR|FILE",
    type=click.Path(exists=True, path_type=Path),
    help="A folder with each node's NAME.json or NAME.yaml, or PuppetDB's answer for factsets.",
)
@click.option(
    "--catalogs",
    required=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Each node's catalog from Puppet, as NAME.json.",
)
@_EXPORTS
@fileserver_option
@click.option(
    "--reports",
    metavar="A,B",
    default="",
    help="The server's setting `reports`, to see where muster finds each.  [default: those in the modules]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def check(
    code: Code,
    classifier: Path | None,
    groups: "Hierarchy | None",
    facts: Path,
    catalogs: Path,
    exports: tuple[Path, ...],
    fileserver_conf: Path | None,
    reports: str,
    as_json: bool,
) -> None:
    """Compare muster's catalog for each node with Puppet's. It needs no fleet, and exits 1 unless all are identical."""
    from collections import Counter
    from dataclasses import asdict

    from muster.migration.comparison import compare_fleet
    from muster.migration.processors import find_processors
    from muster.operator.plans import show_changes
    from muster.output.console import Output, tally
    from muster_model.wording import counted
    from muster_orchestrator.mounts.config import read_conf

    output, nodes = Output(as_json), []
    fleet = OfflineFleet(code.environment, classifier, exports=exports, groups=groups)
    mounts = read_conf(fileserver_conf).mounts if fileserver_conf else {}
    with reported_errors():
        for node in compare_fleet(code, fleet, facts, catalogs, mounts):
            nodes.append(asdict(node))
            output.line(f"{node.name}: {node.status}", "green" if node.status == "identical" else "red")
        processors = find_processors(code, reports.replace(",", " ").split())
    output.line()
    show_changes(output, nodes)
    output.document({"nodes": nodes, "report_processors": [asdict(each) for each in processors]})
    for key, heading in (
        ("bridged", "On muster's agent, these need the Ruby bridge:"),
        ("obstacles", "To mend first:"),
    ):
        if counts := Counter(each for node in nodes for each in node[key]):
            output.line(heading)
            for text, count in sorted(counts.items()):
                output.line(f"{text}: {counted(count, 'node')}", indent=2)
    if processors:
        output.line("Report processors, which run once the orchestrator's setting `reports` names them:")
        for processor in processors:
            output.line(f"{processor.name}: {processor.advice()}", indent=2)
    if code.placeholder_seed is not None:
        output.line("What comes from an encrypted value was not compared.")
    statuses = Counter(node["status"] for node in nodes)
    output.line(f"{counted(len(nodes), 'node')}: {tally(statuses)}.")
    if statuses["identical"] < len(nodes):
        raise SystemExit(1)


@command.command("import")
@click.option(
    "--facts", multiple=True, metavar="FILE", type=_FILE, help="PuppetDB's answer for factsets, inventory or facts."
)
@_EXPORTS
@click.option("--waive", is_flag=True, help="Import nothing, and let collectors see only the nodes that have moved.")
@with_client
def import_puppetdb(
    client: "Client", output: "Output", facts: tuple[Path, ...], exports: tuple[Path, ...], waive: bool
) -> None:
    """Take facts and exported resources from PuppetDB. Run it again to keep them current while nodes move."""
    from muster.errors import CommandError
    from muster.migration.upload import upload
    from muster.offline.saved import read_puppetdb
    from muster_model.wording import counted, some_names

    only_waives = waive and not facts and not exports
    only_imports = not waive and facts and exports
    if not (only_waives or only_imports):
        raise click.UsageError("Give both --facts and --exports, or else --waive alone")
    if waive:
        output.document(client.post("/migration/complete", {"nodes": None}))
        output.line("Waived the import. Collectors see only the nodes that have run against muster.")
        return
    with reported_errors():
        nodes = read_puppetdb(facts, exports)
    if all(node.facts is None for node in nodes.values()):
        raise CommandError("The facts name no node. If PuppetDB has nothing to import, use --waive.")
    made = upload(client, nodes)
    output.document(made)
    output.line(f"Imported {counted(made['nodes'], 'node')} and {counted(made['exports'], 'exported resource')}.")
    for key, words in (
        ("passed_over", "Already moved or retired"),
        ("withdrawn", "Gone from PuppetDB, with their exports"),
    ):
        if made[key]:
            output.line(f"{words}: {some_names(made[key])}")


@command.command()
@click.argument("node")
@with_client
def revert(client: "Client", output: "Output", node: str) -> None:
    """Hand a node that muster's agent adopted back to Puppet's agent."""
    from muster.operator.client import path_segment

    output.document(client.post(f"/nodes/{path_segment(node)}/revert"))
    output.line(f"The gateway serves {node} again, and muster's agent there is cut off.")
