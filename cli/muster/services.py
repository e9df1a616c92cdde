"""What the commands that run a service share: its settings file and its signals."""

import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def config_option(service: str) -> Callable[[Any], Any]:
    default = Path(f"/etc/muster/{service}.toml")
    return click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        default=lambda: default if os.path.exists(default) else None,
        help=f"The settings, in TOML. By default, {default} if it is there.",
    )


def stop_on_signals() -> threading.Event:
    """SIGTERM or SIGINT sets the event."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
