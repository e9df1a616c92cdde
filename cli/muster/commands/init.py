"""`muster init`: sets up a production orchestrator."""

from pathlib import Path

import click

from muster.errors import fleet_errors
from muster.options.code import puppet_option
from muster.options.mounts import fileserver_option

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
PORT = click.IntRange(1, 65535)
NEXT_STEPS = """\
Wrote {config}, and {operator_config} with an admin token.

1. Give RabbitMQ the files in {broker_files} and deploy/rabbitmq/muster.conf, and restart it.
2. Start the orchestrator: systemctl enable --now muster-orchestrator
3. Check it: muster doctor

Its dashboard will be at {dashboard}
This line joins one node, within {hours} hours. `muster tokens join` makes tokens for more nodes, and for workers.
"""


@click.command()
@click.option(
    "--name", "names", multiple=True, metavar="HOST", help="A name by which nodes reach it.  [default: this host's]"
)
@click.option(
    "--broker", "brokers", multiple=True, required=True, metavar="HOST[:PORT]", help="Once for each RabbitMQ node."
)
@click.option(
    "--broker-admin",
    envvar="MUSTER_BROKER_ADMIN",
    show_envvar=True,
    required=True,
    metavar="URL",
    help="RabbitMQ's management API: https://USER:PASSWORD@HOST:15671.",
)
@click.option("--virtual-host", default="muster", show_default=True)
@click.option(
    "--database",
    envvar="MUSTER_DATABASE",
    show_envvar=True,
    default="",
    metavar="URL",
    help="PostgreSQL's URL. Without it, SQLite is used.",
)
@click.option("--listen", default="0.0.0.0", show_default=True, metavar="ADDRESS")
@click.option("--port", type=PORT, default=8143, show_default=True, help="For nodes and workers.")
@click.option("--operator-port", type=PORT, default=8144, show_default=True, help="For the API and the dashboard.")
@click.option("--config-dir", type=FOLDER, default="/etc/muster", show_default=True)
@click.option("--state-dir", type=FOLDER, default="/var/lib/muster/orchestrator", show_default=True)
@click.option("--puppet-ca", type=FOLDER, metavar="CADIR", help="Import this Puppet CA, in place of making a new one.")
@puppet_option("The version of Puppet that your code is for.  [default: the installed one; else it asks, or takes 7]")
@fileserver_option
@click.option("--user", help="Who will run the orchestrator.  [default: muster, if there is such a user]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    names: tuple[str, ...],
    brokers: tuple[str, ...],
    broker_admin: str,
    virtual_host: str,
    database: str,
    listen: str,
    port: int,
    operator_port: int,
    config_dir: Path,
    state_dir: Path,
    puppet_ca: Path | None,
    puppet: int | None,
    fileserver_conf: Path | None,
    user: str | None,
    as_json: bool,
) -> None:
    """Set up a production orchestrator, and print the line that joins a node."""
    import socket

    from muster.migration.authority import show_import
    from muster.migration.puppet_version import find_puppet_version
    from muster.output.console import Output
    from muster_model.puppet_version import DEFAULT_VERSION
    from muster_orchestrator.founding import TOKEN_HOURS, found_fleet
    from muster_orchestrator.settings import Settings
    from muster_proto.amqp.broker import Broker

    version = puppet or find_puppet_version(may_ask=not as_json)
    with fleet_errors():
        settings = Settings(
            state_dir=state_dir,
            database=database,
            listen=listen,
            port=port,
            names=tuple(dict.fromkeys(name.lower() for name in names or [socket.getfqdn()])),
            operator_listen=listen,
            operator_port=operator_port,
            operator_tls=True,
            broker=Broker(brokers, virtual_host),
            broker_admin=broker_admin,
            fileserver_conf=fileserver_conf,
            # A 7 that nobody asked for would overrule the workers' `strict`.
            puppet=puppet if version == DEFAULT_VERSION else version,
        )
        founded = found_fleet(settings, config_dir, user, puppet_ca)
    if founded.imported:
        show_import(founded.imported, err=True)
    output = Output(as_json)
    output.document({name: str(value) for name, value in vars(founded).items() if name != "imported"})
    output.line(NEXT_STEPS.format(hours=TOKEN_HOURS, **vars(founded)))
    output.line(founded.join)
