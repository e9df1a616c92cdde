"""`muster orchestrator`: the service that holds the CA, the inventory, deploys and jobs."""

from pathlib import Path

import click


@click.command()
@click.option("--config", type=click.Path(path_type=Path), help="Its TOML file. MUSTER_* variables win over it.")
@click.option(
    "--write-operator-config",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write an operator.toml with a new admin token, and exit.",
)
@click.option("--holder", default="admin", show_default=True, metavar="NAME", help="The person whose token that is.")
@click.option(
    "--write-broker-files",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write a new key and certificate for RabbitMQ, and exit.",
)
@click.option(
    "--rotate-pool-secret", is_flag=True, help="Drop the pool secret at once, and exit. `muster keys` loses no run."
)
def command(
    config: Path | None,
    write_operator_config: Path | None,
    holder: str,
    write_broker_files: Path | None,
    rotate_pool_secret: bool,
) -> None:
    """Serve the fleet: enrolment, deploys, jobs, reports and the API."""
    import gc
    import signal
    from contextlib import closing

    from muster_orchestrator.bootstrap import bootstrap
    from muster_orchestrator.server import serving
    from muster_orchestrator.settings import Settings
    from muster_proto.errors import FleetError
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.settings import load_settings

    try:
        settings = load_settings(Settings, config)
        configure_logging("orchestrator", settings.log_level)
        with closing(bootstrap(settings)) as context:
            if write_operator_config:
                context.write_operator_config(write_operator_config, holder=holder)
            if write_broker_files:
                context.write_broker_files(write_broker_files)
            if rotate_pool_secret:
                context.rotate_pool_secret()
            if write_operator_config or write_broker_files or rotate_pool_secret:
                return
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with serving(context):
                # A page that reads every node sets off full collections, which need not walk all that was imported.
                gc.freeze()
                while True:
                    signal.pause()
    except KeyboardInterrupt:
        pass
    except (FleetError, OSError) as error:
        raise click.ClickException(str(error)) from None
