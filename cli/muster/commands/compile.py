"""`muster compile`: one node's catalog on standard output, or a folder of them."""

import functools
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, show_messages
from muster.options.fleet import OfflineFleet, fleet_options
from muster.options.node import NodeChoice, node_options

if TYPE_CHECKING:
    from muster_language import Compiled, Environment, Inventory, Node

_PROFILE_ROWS = 25


@click.command()
@code_options
@node_options
@fleet_options
@click.option(
    "--facts-dir",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Compile for each NAME.json or NAME.yaml in this folder.",
)
@click.option("--out", metavar="DIR", type=click.Path(file_okay=False), help="Where --facts-dir writes each NAME.json.")
@click.option("--jobs", metavar="N", type=click.IntRange(1, 1024), help="Processes for --facts-dir.")
@click.option("--no-sharing", is_flag=True, help="Have --facts-dir compile each node in full, using no other's work.")
@click.option("--with-exports", is_flag=True, help="Add the exported resources as `exports`, for --saved-catalogs.")
@click.option("--profile", is_flag=True, help="List the slowest classes, functions and templates on standard error.")
def command(
    code: Code,
    node: NodeChoice,
    fleet: OfflineFleet,
    facts_dir: str | None,
    out: str | None,
    jobs: int | None,
    no_sharing: bool,
    with_exports: bool,
    profile: bool,
) -> None:
    """Compile a node's catalog, with no server.

    The catalog is printed as Puppet's JSON. It holds Sensitive values in the clear, as an agent needs them.
    """
    if (facts_dir is None) != (out is None):
        raise click.UsageError("--facts-dir and --out go together")
    if facts_dir and (node.name or node.facts_file):
        raise click.UsageError("--facts-dir takes each node's name and facts from its file: drop --node and --facts")
    if facts_dir and profile:
        raise click.UsageError("--profile is for one node")
    with reported_errors():
        if facts_dir and out:
            _compile_many(code, node, fleet, facts_dir, out, jobs, not no_sharing, with_exports)
        else:
            _compile_one(code, node, fleet, with_exports, profile)


def _compile_one(code: Code, choice: NodeChoice, fleet: OfflineFleet, with_exports: bool, profile: bool) -> None:
    node = fleet.classified(choice.load())
    inventory = fleet.inventory()
    with code.open() as environment, redirect_stdout(sys.stderr):
        compiled = environment.compile(node, inventory)
        show_messages(compiled.messages)
        if profile:
            _show_profile(environment, node, inventory)
    click.echo(_as_json(compiled, with_exports), nl=False)


def _as_json(compiled: "Compiled", with_exports: bool) -> bytes:
    from muster.output.json_text import json_bytes

    return json_bytes({**compiled.catalog, "exports": compiled.exports} if with_exports else compiled.catalog)


def _show_profile(environment: "Environment", node: "Node", inventory: "Inventory | None") -> None:
    """Times a second compile, since a worker has the code parsed already."""
    from muster_language import Profile

    profile = Profile()
    compiled = environment.compile(node, inventory, profile)
    rows = profile.rows()
    click.echo(f"{'own ms':>9} {'calls':>7}  what", err=True)
    for row in rows[:_PROFILE_ROWS]:
        click.echo(f"{row.seconds * 1000:9.2f} {row.calls:7}  {row.kind} {row.name}", err=True)
    click.echo(f"{sum(row.seconds for row in rows) * 1000:9.2f} {sum(row.calls for row in rows):7}  in all", err=True)
    for reason in compiled.reads.uncacheable:
        click.echo(f"This catalog can't be cached, because {reason}", err=True)


def _compile_many(
    code: Code,
    template: NodeChoice,
    fleet: OfflineFleet,
    facts_dir: str,
    out: str,
    jobs: int | None,
    share: bool,
    with_exports: bool,
) -> None:
    from muster.offline.batch import compile_folder, error_report, grouped_errors

    try:
        os.makedirs(out, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Cannot make the folder {out}: {error.strerror}") from None
    if os.path.samefile(facts_dir, out):
        raise click.UsageError("--out is the folder of facts, which the catalogs would overwrite")
    if any(saved and saved.samefile(out) for saved in (fleet.facts, fleet.catalogs)):
        raise click.UsageError("--out is a folder of saved facts or catalogs, which would change while it is read")
    write = functools.partial(_write, out, with_exports)
    outcomes = compile_folder(code, fleet, facts_dir, template, write, jobs, share)
    show_messages(dict.fromkeys(message for outcome in outcomes for message in outcome.messages))
    for text, nodes in grouped_errors(outcomes).items():
        click.echo(error_report(text, nodes), err=True)
    failed = sum(bool(outcome.errors) for outcome in outcomes)
    click.echo(f"Compiled {len(outcomes) - failed} of {len(outcomes)} catalogs into {out}", err=True)
    if failed:
        raise click.exceptions.Exit(1)


def _write(folder: str, with_exports: bool, node: str, compiled: "Compiled") -> None:
    """Whole or not at all, and for its owner's eyes only, since a catalog may hold secrets."""
    from muster_language import PuppetError
    from muster_proto.runtime.storage import write_file

    path = Path(folder, f"{node}.json")
    try:
        write_file(path, _as_json(compiled, with_exports), durable=False)
    except OSError as error:
        raise PuppetError(f"Cannot write {path}: {error.strerror}") from None
