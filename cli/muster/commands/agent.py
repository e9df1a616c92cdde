"""`muster agent`: the service that keeps a node in its state."""

import sys
from pathlib import Path
from typing import Any

import click

from muster.errors import fleet_errors
from muster.options.run import run_options
from muster.services import config_option, stop_on_signals

NEVER_USED = ("rich", "greenlet", "bz2", "lzma")
"""structlog and shutil load these if they can. An idle agent is megabytes smaller without them."""


@click.group("agent", invoke_without_command=True)
@config_option("agent")
@click.option("--once", "-t", "--test", is_flag=True, help="Run against the fleet now, show the run, and exit.")
@click.option("--environment", metavar="NAME", default="", help="Run in this environment, if the classifier allows.")
@run_options
@click.option("--detailed-exitcodes", is_flag=True, hidden=True, expose_value=False)
@click.pass_context
def command(context: click.Context, /, config: Path | None, once: bool, **options: Any) -> None:
    """Keep this node in its state, on a timer and on command.

    With --once it exits with 0 if nothing changed, 2 after changes, 4 after failures, 6 after both, and 1 if no
    catalog was applied.
    """
    context.obj = config
    if context.invoked_subcommand is not None and (once or any(options.values())):
        raise click.UsageError(f"{context.invoked_subcommand} takes no options of a run")
    if once:
        from muster.manual_run import run_once

        context.exit(run_once(config, **options))
    if any(options.values()):
        raise click.UsageError("The options of a run need --once. The service takes its settings from its file.")
    if context.invoked_subcommand is not None:
        return
    stop = stop_on_signals()
    for name in NEVER_USED:
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
    from muster_agent.service.daemon import serve
    from muster_agent.service.settings import Settings
    from muster_proto.runtime.logs import configure_logging
    from muster_proto.runtime.settings import load_settings

    with fleet_errors():
        settings = load_settings(Settings, config)
        configure_logging("agent", settings.log_level)
        serve(settings, stop)


@command.command()
@click.argument("reason")
@config_option("agent")
@click.pass_obj
def disable(outer_config: Path | None, reason: str, config: Path | None) -> None:
    """Skip every run on this node until `enable`, and say why."""
    _switch(_given(config, outer_config), reason)
    click.echo("Runs are disabled.")


@command.command()
@config_option("agent")
@click.pass_obj
def enable(outer_config: Path | None, config: Path | None) -> None:
    """Let this node run again."""
    _switch(_given(config, outer_config), None)
    click.echo("Runs are enabled.")


def _given(inner: Path | None, outer: Path | None) -> Path | None:
    """--config may stand before or after the subcommand."""
    source = click.get_current_context().get_parameter_source("config")
    return inner if source is click.core.ParameterSource.COMMANDLINE else outer


def _switch(config: Path | None, reason: str | None) -> None:
    from muster_agent.engine import lock
    from muster_agent.errors import ResourceError
    from muster_agent.service.settings import Settings
    from muster_proto.runtime.settings import load_settings

    with fleet_errors():
        folder = load_settings(Settings, config).state_dir
        try:
            if reason is None:
                lock.enable(folder)
            else:
                lock.disable(folder, reason)
        except ResourceError as error:
            raise click.ClickException(str(error)) from None
