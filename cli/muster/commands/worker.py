"""`muster worker`: the service that compiles catalogs."""

from pathlib import Path

import click

from muster.errors import fleet_errors
from muster.services import config_option, stop_on_signals


@click.command("worker")
@config_option("worker")
@click.option("--processes", metavar="N|MIN:MAX", help="Compile processes. A range grows while requests wait.")
def command(config: Path | None, processes: str | None) -> None:
    """Serve catalogs from the fleet's queues. SIGTERM drains it."""
    stop = stop_on_signals()
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.settings import load_settings
    from muster_worker.service import serve
    from muster_worker.settings import Settings

    with fleet_errors():
        settings = load_settings(Settings, config, processes=processes)
        configure_logging("worker", settings.log_level)
        serve(settings, stop)
