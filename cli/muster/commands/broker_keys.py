"""`muster broker-keys`: keeps RabbitMQ's certificate and trusted CAs up to date."""

from pathlib import Path
from typing import Final

import click

from muster.errors import fleet_errors

CHECK_SECONDS: Final = 30


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("orchestrators", metavar="URL...", nargs=-1, required=True)
@click.option("--once", is_flag=True, help="Bring the files up to date, and exit.")
def command(folder: Path, orchestrators: tuple[str, ...], once: bool) -> None:
    """Have the broker's files in DIR follow each rotation of the CA, and renew its certificate.

    Run it on each of the broker's hosts, as RabbitMQ's user. RabbitMQ reads the files again within two minutes.
    """
    import time

    from muster_proto.fleet.client import orchestrator_address
    from muster_proto.fleet.following import follow_for_broker
    from muster_proto.pki.credentials import Credentials
    from muster_proto.pki.identity import Role
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.loops import upkeep

    configure_logging("broker-keys", "info")
    with fleet_errors():
        for url in orchestrators:
            orchestrator_address(url)
        holder = Credentials.load(folder).identity
        if holder.role is not Role.BROKER:
            raise click.ClickException(f"{folder} holds the identity of {holder.name}, which is not a broker")
        if once:
            follow_for_broker(orchestrators, folder, 0)
            return
    revision = 0
    while True:
        with upkeep():
            revision = follow_for_broker(orchestrators, folder, revision)
        time.sleep(CHECK_SECONDS)
