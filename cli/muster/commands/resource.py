"""`muster resource`: the machine's present state, as Puppet code."""

import os
from pathlib import Path

import click


@click.command("resource")
@click.argument("type_name", metavar="[TYPE]", required=False)
@click.argument("name", required=False)
@click.option("--unmanaged", is_flag=True, help="Only what the catalog leaves out: packages, services and users.")
@click.option("--catalog", type=Path, help="The catalog for --unmanaged, as JSON. Default: the agent's last.")
@click.option(
    "--state-dir", type=Path, default="/var/lib/muster/agent", show_default=True, help="The agent's state folder."
)
@click.option("--modulepath", default="", metavar="A:B", help="Folders of modules that define types.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    type_name: str | None,
    name: str | None,
    unmanaged: bool,
    catalog: Path | None,
    state_dir: Path,
    modulepath: str,
    as_json: bool,
) -> None:
    """Show this machine's resources of a TYPE, or the one called NAME. Nothing is changed."""
    if not type_name and not unmanaged:
        raise click.UsageError("Name a type, as in `muster resource user root`, or give --unmanaged.")
    import json
    import tempfile

    from muster_agent import survey
    from muster_agent.engine.context import RunContext
    from muster_agent.engine.settings import RunSettings
    from muster_agent.engine.step import explain
    from muster_agent.errors import ResourceError
    from muster_agent.facts.gather import gather_facts
    from muster_agent.facts.settings import FactSettings
    from muster_language import PuppetError

    type_names = [type_name.lower()] if type_name else ["package", "service", "user"]
    try:
        managed = survey.managed_names(catalog, state_dir) if unmanaged else set()
        with tempfile.TemporaryDirectory() as scratch:
            settings = RunSettings(
                vardir=scratch, modulepath=tuple(filter(None, modulepath.split(os.pathsep))), noop=True
            )
            with RunContext(settings, gather_facts(FactSettings()).values) as context:
                found = [each for kind in type_names for each in survey.present(context, kind, name, managed)]
    except (ResourceError, PuppetError, OSError) as error:
        raise click.ClickException(explain(error)) from None
    if as_json:
        listed = [{"type": each.type, "title": each.title, "parameters": survey.shown(each)} for each in found]
        click.echo(json.dumps({"resources": listed}, indent=2))
    else:
        click.echo("".join(map(survey.as_code, found)).encode(errors="surrogateescape"), nl=False)
