"""Says how the import of a Puppet CA went."""

import click

from muster.output.console import printable
from muster_model.wording import counted
from muster_orchestrator.puppet.ca_import import Imported


def show_import(imported: Imported, *, err: bool = False) -> None:
    for name, reason in imported.left_out.items():
        click.echo(printable(f"Warning: left out signed/{name}: {reason}"), err=True)
    certificates, revocations = (
        counted(imported.certificates, "certificate"),
        counted(imported.revocations, "revocation"),
    )
    click.echo(f"Imported {certificates} and {revocations}.", err=err)
