"""The messages between the agent and the process of one run."""

import signal
from pathlib import Path
from typing import Final

from msgspec import Struct

from muster_agent.engine.settings import RunSettings
from muster_agent.facts.settings import FactSettings

INTERRUPT: Final = signal.SIGUSR1
"""Passes a Ctrl-C on to the process. Unlike SIGINT, it ends one that is only just starting without a traceback."""


class GatherTask(Struct, tag=True):
    """Asks for the node's facts, which the process also keeps for the catalog."""

    settings: FactSettings


class ApplyTask(Struct, tag=True):
    """Asks for a catalog to be applied."""

    settings: RunSettings
    document: bytes
    """The packed catalog, with its sources and secrets."""
    grants: dict[str, str]
    orchestrators: tuple[str, ...]
    identity_dir: Path
    watch: bool = False
    """Instead of one run, repair drift as it happens, with an `Applied` for each repair, until the pipe closes."""
    progress: bool = False
    """Send each line of the run's log as it is written."""


class Progress(Struct, tag=True):
    """A line for someone who is watching the run."""

    level: str
    """A level of the run's log, or `status` for what the agent is doing."""
    message: str
    source: str | None = None


class Gathered(Struct, tag=True):
    """The facts, and a line on each that could not be had."""

    packed_facts: bytes
    problems: list[str]


class Applied(Struct, tag=True):
    """How a run ended, with its packed report."""

    status: str
    error: str | None
    counts: dict[str, int]
    usable: bool
    """False for a catalog that was refused whole, and so must not become the last good one."""
    details: bytes
    exit_code: int
    fault: str | None
    """What went wrong with the run as a whole, and not with one resource."""


class Skipped(Struct, tag=True):
    """No run could start."""

    reason: str


ToProcess = GatherTask | ApplyTask
FromProcess = Gathered | Progress | Applied | Skipped
