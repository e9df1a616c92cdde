"""What the commands that run a service share: its settings file, its signals and its errors."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from muster.operator.options import CommandError


def config_option(service: str) -> Callable[[Any], Any]:
    default = Path(f"/etc/muster/{service}.toml")
    return click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        default=lambda: default if os.path.exists(default) else None,
        help=f"The settings, in TOML. By default, {default} if it is there.",
    )


@contextmanager
def fleet_errors() -> Iterator[None]:
    from muster_proto.errors import FleetError

    try:
        yield
    except FleetError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None


def stop_on_signals() -> threading.Event:
    """SIGTERM or SIGINT sets the event."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
