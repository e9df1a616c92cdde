"""`muster broker-keys`: keeps RabbitMQ's certificate and trusted CAs up to date."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

import click

from muster.errors import fleet_errors

CHECK_SECONDS: Final = 30


@dataclass(frozen=True)
class Settings:
    """Where the orchestrators are, and the files that RabbitMQ reads."""

    orchestrators: tuple[str, ...]
    folder: Path = Path("/etc/rabbitmq/muster")
    log_level: str = "info"


@click.command()
@click.option("--config", type=click.Path(path_type=Path), help="Its TOML file. MUSTER_* variables win over it.")
@click.option("--once", is_flag=True, help="Bring the files up to date, and exit.")
def command(config: Path | None, once: bool) -> None:
    """Have the broker's files follow each rotation of the CA, and renew its certificate.

    Run it on each of the broker's hosts, as RabbitMQ's user. RabbitMQ reads the files again within two minutes.
    """
    import time

    from muster_proto.fleet.following import follow_for_broker
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.loops import upkeep
    from muster_proto.runtime.settings import load_settings

    with fleet_errors():
        settings = load_settings(Settings, config)
        configure_logging("broker-keys", settings.log_level)
        if once:
            follow_for_broker(settings.orchestrators, settings.folder, 0)
            return
    revision = 0
    while True:
        with upkeep():
            revision = follow_for_broker(settings.orchestrators, settings.folder, revision)
        time.sleep(CHECK_SECONDS)
