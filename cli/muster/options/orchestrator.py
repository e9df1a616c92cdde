"""What the commands that work on the orchestrator's own files share: finding its settings, and their errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Final

import click

from muster.errors import fleet_errors

if TYPE_CHECKING:
    from muster_orchestrator.settings import Settings

USUAL_FILE: Final = Path("/etc/muster/orchestrator.toml")

orchestrator_config: Final = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The orchestrator's settings. By default, orchestrator.toml beside $MUSTER_CONFIG, or else {USUAL_FILE}.",
)


@contextmanager
def orchestrator_settings(config: Path | None) -> Iterator["Settings"]:
    from muster_orchestrator.settings import Settings
    from muster_proto.runtime.settings import load_settings

    if config is None and (chosen := os.environ.get("MUSTER_CONFIG")):
        # The usual file may be that of another fleet than the chosen one.
        config = Path(chosen).parent / USUAL_FILE.name
    elif config is None and os.path.exists(USUAL_FILE):
        config = USUAL_FILE
    with fleet_errors():
        yield load_settings(Settings, config)
