"""`muster gateway`: the service that Puppet's own agents talk to."""

from pathlib import Path

import click

from muster.errors import fleet_errors
from muster.services import config_option, stop_on_signals


@click.command("gateway")
@config_option("gateway")
def command(config: Path | None) -> None:
    """Serve stock Puppet agents, in place of Puppet Server."""
    stop = stop_on_signals()
    from muster_gateway.service import serve
    from muster_gateway.settings import Settings
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.settings import load_settings

    with fleet_errors():
        settings = load_settings(Settings, config)
        configure_logging("gateway", settings.log_level)
        serve(settings, stop)
