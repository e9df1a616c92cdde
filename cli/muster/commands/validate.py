"""`muster validate`: finds faults in code and data before any node meets them."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, ignore_option
from muster.options.fleet import OfflineFleet, fleet_options
from muster.options.node import NodeChoice

if TYPE_CHECKING:
    from muster_language import Compiled, PuppetError, Validation


@click.command()
@click.argument("paths", nargs=-1, metavar="[DIR | FILE...]", type=click.Path(exists=True))
@code_options
@fleet_options
@click.option(
    "--facts-dir",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Also compile for each node in this folder, and check its graph for cycles.",
)
@click.option("--jobs", metavar="N", type=click.IntRange(1, 1024), help="Processes for --facts-dir.")
@ignore_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    paths: tuple[str, ...],
    code: Code,
    fleet: OfflineFleet,
    facts_dir: str | None,
    jobs: int | None,
    ignore: tuple[str, ...],
    as_json: bool,
) -> None:
    """Check manifests, templates and Hiera files.

    DIR is a control repo or a module, and defaults to this folder. Given files, it checks only those. The exit status
    is 1 if there is an error; warnings do not change it.
    """
    from muster.offline.batch import compile_folder, grouped_errors
    from muster_language import validate_files, validate_named_files

    if any(map(os.path.isdir, paths)):
        if len(paths) > 1:
            raise click.UsageError("Give one folder, or any number of files")
        code, paths = replace(code, folder=os.path.abspath(paths[0])), ()
    with reported_errors():
        with code.open() as environment:
            files = list(map(os.path.abspath, paths))
            validation = (
                validate_named_files(environment, files, ignore) if files else validate_files(environment, ignore)
            )
        if not (validation.checked or validation.errors or validation.ignored):
            raise click.ClickException(f"{code.folder} has no manifests, modules or hiera.yaml to check")
        outcomes = compile_folder(code, fleet, facts_dir, NodeChoice(), _graph_errors, jobs) if facts_dir else []
    errors: dict[str, list[str]] = {str(error): [] for error in validation.errors}
    errors |= grouped_errors(outcomes)
    if as_json:
        from muster.output.json_text import json_bytes

        listed = [{"message": text, "nodes": nodes} for text, nodes in errors.items()]
        report = {
            "files": validation.checked,
            "ignored": validation.ignored,
            "nodes": len(outcomes),
            "errors": listed,
            "warnings": validation.warnings,
        }
        click.echo(json_bytes(report), nl=False)
    else:
        _show(errors, validation, len(outcomes))
    if errors:
        raise click.exceptions.Exit(1)


def _graph_errors(node: str, compiled: "Compiled") -> "list[PuppetError]":
    from muster_language import graph_errors

    return graph_errors(compiled.catalog)


def _show(errors: dict[str, list[str]], validation: "Validation", nodes: int) -> None:
    from muster.offline.batch import error_report
    from muster_model.snapshot import IGNORE_HINT
    from muster_model.wording import counted

    for warning in validation.warnings:
        click.echo(f"Warning: {warning}\n", err=True)
    for text, affected in errors.items():
        click.echo(error_report(text, affected) if affected else f"{text}\n", err=True)
    if validation.errors:
        click.echo(IGNORE_HINT, err=True)
    checked = counted(validation.checked, "file") + (f" and {counted(nodes, 'node')}" if nodes else "")
    ignored = f", {validation.ignored:,} ignored" if validation.ignored else ""
    click.echo(
        f"Checked {checked}: {counted(len(errors), 'error')}, {counted(len(validation.warnings), 'warning')}{ignored}"
    )
