"""`muster ca`: takes over a Puppet CA, and hands its revocations back."""

from pathlib import Path

import click

from muster.options.orchestrator import orchestrator_config, orchestrator_settings


@click.group("ca")
def command() -> None:
    """Import a Puppet CA, or print the revocations. Run it on the orchestrator's host."""


@command.command("import")
@click.argument("folder", metavar="CADIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@orchestrator_config
def import_folder(folder: Path, config: Path | None) -> None:
    """Make the Puppet CA in CADIR the fleet's own, before the orchestrator first starts.

    Run it again at any time to take what Puppet has signed and revoked since. CADIR is only read.
    """
    from muster.migration.authority import show_import
    from muster_orchestrator.puppet.ca_folder import read_ca_folder
    from muster_orchestrator.puppet.ca_import import import_ca

    with orchestrator_settings(config) as settings:
        show_import(import_ca(settings, read_ca_folder(folder)))


@command.command()
@orchestrator_config
def crl(config: Path | None) -> None:
    """Print the revocations in PEM, as Puppet's ca_crl.pem has them."""
    from contextlib import closing

    from muster_orchestrator.bootstrap import bootstrap
    from muster_orchestrator.puppet.certificates import revocation_lists
    from muster_orchestrator.trust.authority import Authority

    with orchestrator_settings(config) as settings:
        if Authority.load(settings.state_dir) is None:
            raise click.ClickException(f"{settings.state_dir} holds no CA")
        with closing(bootstrap(settings)) as context:
            click.echo(revocation_lists(context), nl=False)
