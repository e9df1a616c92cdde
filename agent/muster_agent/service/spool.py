"""Reports on disk, until the broker has confirmed that it holds them."""

import base64
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

import structlog

from muster_agent.service.owner import Owner, stamp, why_foreign
from muster_proto.errors import Refused
from muster_proto.messages import Report
from muster_proto.runtime.storage import read_record, write_record
from muster_proto.wire.envelope import parse

FORMAT: Final = 1
KEPT_REPORTS: Final = 2000

log = structlog.get_logger()


class Spool:
    """A folder of the reports that are yet to be sent."""

    def __init__(self, folder: Path, owner: Owner | None = None) -> None:
        self._owner = owner
        self._folder = folder
        self._unsaved: list[Report] = []
        self.filled = threading.Event()
        folder.mkdir(0o700, exist_ok=True)

    def __len__(self) -> int:
        return len(self._paths()) + len(self._unsaved)

    def add(self, report: Report) -> None:
        """With a full disk, which is when a report matters most, it waits in memory."""
        name = f"{time.time_ns():020}-{report.run_id.encode().hex()[:128]}.json"
        record = {**stamp(self._owner), "report": base64.b64encode(report.SerializeToString()).decode()}
        try:
            write_record(self._folder / name, FORMAT, record)
            for path in self._paths()[:-KEPT_REPORTS]:
                log.warning("report_dropped", file=path.name)
                path.unlink(missing_ok=True)
        except OSError as error:
            log.error("report_not_spooled", reason=str(error))
            if len(self._unsaved) < KEPT_REPORTS:
                self._unsaved.append(report)
        self.filled.set()

    def holds(self, run_id: str) -> bool:
        return any(path.stem.partition("-")[2] == run_id.encode().hex()[:128] for path in self._paths())

    def empty(self, send: Callable[[Report], None]) -> None:
        """Oldest first. If `send` raises, that report and the later ones stay."""
        for path in self._paths():
            try:
                record = read_record(path, FORMAT)
                report = record and parse(Report, base64.b64decode(record["report"]))
            except (Refused, KeyError, ValueError) as error:
                log.error("report_unreadable", reason=str(error))
                path.rename(path.with_suffix(".unreadable"))
                continue
            if reason := why_foreign(record or {}, self._owner):
                log.warning("report_refused", file=path.name, reason=reason)
                path.rename(path.with_suffix(".foreign"))
                continue
            if report:
                send(report)
            path.unlink(missing_ok=True)
        while self._unsaved:
            send(self._unsaved[0])
            del self._unsaved[0]

    def _paths(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.json"))
