"""Imports a Puppet CA, and says how that went."""

from pathlib import Path

import click

from muster.operator.output import counted, printable
from muster_orchestrator.puppet.ca_folder import read_ca_folder
from muster_orchestrator.puppet.ca_import import import_ca
from muster_orchestrator.settings import Settings


def take_over(settings: Settings, folder: Path) -> str:
    """Prints a warning for each certificate that is left out, and gives the summary."""
    made = import_ca(settings, read_ca_folder(folder))
    for name, reason in made.left_out.items():
        click.echo(printable(f"Warning: left out signed/{name}: {reason}"), err=True)
    return f"Imported {counted(made.certificates, 'certificate')} and {counted(made.revocations, 'revocation')}."
