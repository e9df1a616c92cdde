"""What applying a catalog came to, gathered as the run goes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from muster_model.report import Counts, Log, Outcome, RunReport


@dataclass
class ApplyResult:
    """The engine's record of a run. Beyond what its report will say, it knows whether anything was tried at all."""

    noop: bool = False
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    total: int = 0
    resources: list[Outcome] = field(default_factory=list)
    """Those that were not plainly unchanged."""
    logs: list[Log] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    refusal: str | None = None
    """Why nothing at all was applied."""
    fault: str | None = None
    """What went wrong with the run itself, such as its deadline."""

    @property
    def error(self) -> str | None:
        failures = (f"{each.ref}: {each.message}" for each in self.resources if each.status == "failed")
        return self.refusal or self.fault or next(failures, None)

    @property
    def changed(self) -> bool:
        return any(each.changed for each in self.resources)

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "changed" if self.changed else "unchanged"

    @property
    def counts(self) -> dict[str, int]:
        return msgspec.structs.asdict(Counts.of(self.resources, self.total))

    @property
    def exit_code(self) -> int:
        """Puppet's detailed exit status: 1 if nothing could be applied, else 2 for changes plus 4 for failures."""
        return 1 if self.refusal else 2 * self.changed + 4 * bool(self.error)

    def report(self) -> RunReport:
        report = RunReport(
            started=self.started.isoformat(),
            seconds=round(self.seconds, 4),
            status=self.status,
            noop=self.noop,
            error=self.error,
            counts=Counts(total=self.total),
            logs=self.logs,
            timings={name: round(seconds, 4) for name, seconds in self.timings.items()},
        )
        return report.with_outcomes(self.resources)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.to_builtins(self.report())
        return document
