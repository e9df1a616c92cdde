"""`muster facts`: this machine's facts."""

import os
from pathlib import Path
from typing import Any

import click


@click.command("facts")
@click.argument("path", required=False)
@click.option("--modulepath", default="", metavar="A:B", help="Folders of modules whose facts to add.")
@click.option("--external-dir", multiple=True, type=Path, help="A facts.d folder to read instead of Facter's.")
@click.option("--node", help="Add the facts that an agent of this name would.")
@click.option("--legacy/--no-legacy", default=True, help="Include flat facts such as osfamily.")
@click.option("--cloud", is_flag=True, help="Ask the cloud's metadata service.")
@click.option("--timeout", default=30.0, type=click.FloatRange(0, min_open=True), help="Seconds for each fact.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON even for a single string.")
def command(
    path: str | None,
    modulepath: str,
    external_dir: tuple[Path, ...],
    node: str | None,
    legacy: bool,
    cloud: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Show this machine's facts, or the one at PATH, such as os.release.major."""
    import json

    from muster_agent.facts.gather import gather_facts
    from muster_agent.facts.settings import FactSettings

    folders = [Path(folder) for folder in modulepath.split(os.pathsep) if folder]
    for folder in (*folders, *external_dir):
        if not folder.is_dir():
            raise click.ClickException(f"{folder} is not a folder")
    # Of two modules with one name, the earlier on the path is the one in use.
    modules = {module.name: module for folder in reversed(folders) for module in sorted(folder.iterdir())}
    settings = FactSettings(
        certname=node,
        modules=tuple(modules.values()),
        external_dirs=external_dir or FactSettings.external_dirs,
        legacy=legacy,
        cloud=cloud,
        timeout=timeout,
    )
    facts = gather_facts(settings)
    for problem in facts.problems:
        click.echo(f"Warning: {problem}", err=True)
    value = _find(facts.values, path, path) if path else facts.values
    plain = isinstance(value, str) and not as_json
    click.echo(value if plain else json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False))


def _find(holder: Any, rest: str, path: str) -> Any:
    """A key may hold dots itself, as the interface eth0.100 does, so the longest that fits is taken."""
    items = {str(index): item for index, item in enumerate(holder)} if isinstance(holder, list) else holder
    names = list(items) if isinstance(items, dict) else []
    if rest in names:
        return items[rest]
    name = max((name for name in names if rest.startswith(f"{name}.")), key=len, default=None)
    if name is None:
        from muster_language import did_you_mean

        hint = did_you_mean(rest.partition(".")[0], names)
        raise click.ClickException(f"There is no fact {path}. {hint or ''}".strip())
    return _find(items[name], rest[len(name) + 1 :], path)
