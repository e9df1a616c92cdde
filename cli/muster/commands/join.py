"""`muster join`: enrols this host in a fleet."""

from pathlib import Path

import click

from muster.errors import fleet_errors


@click.command()
@click.argument("url")
@click.argument("token", envvar="MUSTER_TOKEN")
@click.option("--role", type=click.Choice(["node", "worker", "gateway"]), default="node", show_default=True)
@click.option("--name", help="[default: the host's]")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The service's settings, which gain the URL.  [default: /etc/muster/agent.toml, or ROLE.toml]",
)
@click.option("--wait", type=click.FloatRange(1, 86_400), default=60, show_default=True, help="Seconds to keep trying.")
def command(url: str, token: str, role: str, name: str | None, config: Path | None, wait: float) -> None:
    """Enrol this host with the orchestrator at URL."""
    from muster.members import load_member
    from muster_proto.fleet.joining import join_fleet
    from muster_proto.runtime.logs import configure_logging

    service = "agent" if role == "node" else role
    config = config or Path(f"/etc/muster/{service}.toml")
    with fleet_errors():
        configure_logging(service, "warning")
        member = load_member(service, config if config.exists() else None, name)
        joined = join_fleet(service, member, url, token.strip(), config, name, wait)
    click.echo(f"Joined as {joined}.")
