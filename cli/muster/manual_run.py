"""`muster agent --once` at the terminal: its options, its Ctrl-C and its output."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from muster.errors import fleet_errors
from muster.output.runs import RunOutput
from muster_agent.service.manual import Ended, RunRequest
from muster_agent.service.once import OneRun
from muster_agent.service.protocol import Progress
from muster_agent.service.settings import Settings
from muster_model.report import RunReport
from muster_proto.errors import Refused
from muster_proto.pki.identity import check_environment
from muster_proto.runtime.logs import configure_terminal_logging
from muster_proto.runtime.programs import child_environment
from muster_proto.runtime.settings import load_settings
from muster_proto.wire.packing import unpack


def run_once(
    config: Path | None,
    *,
    noop: bool,
    tags: tuple[str, ...],
    skip_tags: tuple[str, ...],
    environment: str,
    as_json: bool,
    verbose: bool,
) -> int:
    """Gives Puppet's detailed exit status."""
    output = RunOutput(as_json, verbose)
    configure_terminal_logging()

    def show(progress: Progress) -> None:
        # The run must get to its report even if nobody reads on, as after `| head`.
        with suppress(OSError):
            output.log(progress.level, progress.source, progress.message)

    with fleet_errors():
        settings = load_settings(Settings, config)
        if not all(tag.isprintable() for tag in (*tags, *skip_tags)):
            raise Refused("A tag must be printable text")
        request = RunRequest(
            noop=noop or settings.noop,
            tags=tags,
            skip_tags=skip_tags,
            environment=environment and check_environment(environment),
            variables={os.fsencode(name): os.fsencode(value) for name, value in child_environment().items()},
        )
        run = OneRun(settings, request, show)
        _interrupt_on_signals(run)
        ended = run.run()
    output.result(_report(ended), ended.error, applied=ended.exit_code != 1)
    return ended.exit_code


def _interrupt_on_signals(run: OneRun) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # One that is ignored, as under nohup, stays so.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            # From a thread, since the handler may interrupt the holder of a lock that `interrupt` takes.
            signal.signal(number, lambda *_: threading.Thread(target=run.interrupt).start())


def _report(ended: Ended) -> RunReport:
    if ended.details:
        return msgspec.convert(unpack(ended.details), RunReport)
    return RunReport(status="failed", error=ended.error)
