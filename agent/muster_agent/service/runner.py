"""One run, from its facts to its report."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Final

import structlog

from muster_agent.engine.lock import disabled_reason
from muster_agent.service import protocol
from muster_agent.service.catalogs import CatalogSource, EnvironmentDenied
from muster_agent.service.journal import Run
from muster_agent.service.last_good import CachedCatalog, LastGood
from muster_agent.service.manual import NOTHING_CHANGED, Ended, Interrupted
from muster_agent.service.owner import Owner
from muster_agent.service.process import RunDied, RunProcess
from muster_proto.errors import FleetError, Unavailable
from muster_proto.messages import Failure, Report
from muster_proto.wire.envelope import ENVELOPE_LIMIT

DETAILS_LIMIT: Final = ENVELOPE_LIMIT - 2**20

log = structlog.get_logger()


class Cancelled(Exception):
    """Every job of the run was cancelled before it changed anything."""


class Runner:
    """Carries out runs one after another, and watches for drift between them. Any thread may call `stop_watching`."""

    def __init__(
        self,
        owner: Owner,
        source: CatalogSource,
        on_start: Callable[[Report], None],
        on_report: Callable[[Report, Mapping[str, int]], None],
    ) -> None:
        self._node = owner.node
        self._source = source
        self._settings, self._journal, self._plugins = source.settings, source.journal, source.plugins
        self._on_start = on_start
        self._on_report = on_report
        self._watching: RunProcess | None = None
        self._catalog_error = ""
        """Why the node's last real run had no new catalog. A repair must not make it look healthy."""
        self.last_good = LastGood(source.settings.state_dir / "catalog.json", owner)

    def run(self, run: Run) -> Ended:
        """Raises `Stopping`, with its jobs still waiting, if the agent is stopped before it has a catalog."""
        run = replace(run, job=replace(run.job, noop=run.job.noop or self._settings.noop))
        report = self.new_report(run)
        was_watching = self._watching is not None
        self.close()
        applied = None
        try:
            applied = self._attempt(run, report)
        except (Cancelled, Interrupted):
            report = Report(error=NOTHING_CHANGED)
        except EnvironmentDenied as error:
            report = Report(error=str(error))
        except (RunDied, OSError) as error:
            report.status, report.error = Report.FAILED, str(error)
        counts = applied.counts if applied else {}
        if report.run_id:
            report.finished = time.time()
            if not report.preview and report.status != Report.SKIPPED:
                applied_new = bool(counts.get("total")) and report.source != Report.LAST_GOOD
                self._catalog_error = "" if applied_new else report.error
            self._on_report(report, counts)
        if was_watching or (counts and not report.noop and not report.preview):
            self._watch()
        if applied is None:
            return Ended(error=report.error)
        return Ended(applied.exit_code, applied.fault or "", applied.details)

    def own_environment(self) -> str:
        """The one that the node was last given, which a classifier may have chosen."""
        last, setting = self.last_good.load(), self._settings.environment
        return last.environment if last and last.serves(setting) else setting

    def new_report(self, run: Run) -> Report:
        """It stands as failed until a catalog has been applied."""
        now, state = time.time(), self._journal.state
        return Report(
            run_id=run.job.run_id,
            job_ids=run.job_ids,
            started=now,
            finished=now,
            status=Report.FAILED,
            environment=run.job.environment or self._settings.environment,
            state_number=state.number,
            noop=run.job.noop or state.frozen,
            preview=run.job.noop or bool(run.job.environment),
            frozen=state.frozen,
            partial=bool(run.job.tags or run.job.skip_tags),
            interval=self._settings.interval,
            other_environment=bool(run.job.environment),
        )

    def stop_watching(self) -> None:
        if process := self._watching:
            process.stop_watching()

    def close(self) -> None:
        process, self._watching = self._watching, None
        if process:
            process.close()

    def _attempt(self, run: Run, report: Report) -> protocol.Applied | None:
        """Fills in the report. None if no catalog was applied."""
        reason = disabled_reason(self._settings.state_dir)
        if reason is not None:
            report.status, report.error = Report.SKIPPED, f"runs are disabled: {reason}"
            return None
        process = RunProcess(self._settings, self._node, run.manual)
        try:
            with self._interruptible(run, process):
                _say(run, "status", "Gathering facts")
                held = self._choose_catalog(run, process, report)
                outcome = self._apply(run, held, process, report) if held else None
        finally:
            process.close()
        if outcome:
            _note_outcome(report, outcome)
        return outcome if isinstance(outcome, protocol.Applied) else None

    def _interruptible(self, run: Run, process: RunProcess) -> AbstractContextManager[None]:
        def interrupt() -> None:
            self._source.rpc.abandon(Interrupted())
            process.interrupt()

        return run.manual.interruptible(interrupt) if run.manual else nullcontext()

    def _choose_catalog(self, run: Run, process: RunProcess, report: Report) -> CachedCatalog | None:
        last = self.last_good.load()
        classified = ""
        try:
            answer, held = self._source.obtain(run, last, process)
        except FleetError as error:
            report.error, fall_back = str(error), isinstance(error, Unavailable)
        else:
            report.environment, report.version = answer.environment or report.environment, answer.version
            report.preview = report.preview or answer.preview
            if held:
                report.source = Report.CACHED if held.catalog.cached else Report.COMPILED
                return held
            report.error, fall_back = answer.failure.message, answer.failure.cause == Failure.UNAVAILABLE
            classified = answer.environment
        if run.manual or run.job.environment or not (fall_back or self._settings.last_good_on_error):
            return None
        refusal = self._why_unfit(last, classified) if last else self.last_good.refusal
        if refusal:
            report.error = f"{report.error.rstrip('.')}. The last good catalog is not applied, as {refusal}"
        if refusal or last is None:
            return None
        report.source, report.environment, report.version = Report.LAST_GOOD, last.environment, last.version
        return last

    def _why_unfit(self, last: CachedCatalog, classified: str = "") -> str | None:
        """`classified` is the environment in which a worker has just put the node, if one has."""
        fits = classified == last.environment if classified else last.serves(self._settings.environment)
        if fits:
            return None
        wanted = classified or self._settings.environment
        return f"it is for the environment {last.environment}, and this node is in {wanted}"

    def _apply(
        self, run: Run, held: CachedCatalog, process: RunProcess, report: Report
    ) -> protocol.Applied | protocol.Skipped:
        if run.manual:
            run.manual.check()
        started = self._journal.start(run)
        if started is None:
            raise Cancelled
        state = self._journal.state
        report.job_ids[:] = started.job_ids
        report.state_number, report.frozen = state.number, state.frozen
        # A preview of the node's own environment was made so by a noop or a freeze, even one lifted since.
        report.noop = run.job.noop or state.frozen or (report.preview and not run.job.environment)
        report.catalog_digest = held.catalog.digest
        self._on_start(report)
        if state.frozen:
            _say(run, "warning", f"This node is frozen, so nothing is changed: {state.freeze_reason}")
        verb = "Simulating" if report.noop else "Applying"
        _say(run, "status", f"{verb} the catalog of {held.environment}, version {held.version[:12]}")
        last = self.last_good.load()
        # Kept before it is applied: after a crash half way, its forerunner must not undo that half.
        replaces = not report.preview and report.source != Report.LAST_GOOD
        if replaces:
            self.last_good.save(held)
        job = replace(run.job, noop=report.noop)
        outcome = process.apply(held, self._plugins.folder(held.plugins), job, frozen=state.frozen)
        if replaces and not (isinstance(outcome, protocol.Applied) and outcome.usable):
            self.last_good.save(last)
        self._plugins.keep_only({held.plugins, last.plugins if last else ""})
        return outcome

    def _watch(self) -> None:
        held = self.last_good.load()
        if not self._settings.watch or self._settings.noop or held is None or self._why_unfit(held):
            return
        plugins, process = self._plugins.folder(held.plugins), None
        try:
            process = self._watching = RunProcess(self._settings, self._node)
            process.gather(plugins, held.environment, held.puppet)
            if not self._journal.state.frozen:
                process.watch(held, plugins, partial(self._repaired, held))
        except (RunDied, OSError) as error:
            log.error("watch_not_started", reason=str(error))
        # A freeze may have come just before the watch could be told of it.
        if process and self._journal.state.frozen:
            process.close()

    def _repaired(self, held: CachedCatalog, outcome: protocol.Applied) -> None:
        report = self.new_report(Run())
        report.source, report.catalog_digest, report.noop = Report.CACHED, held.catalog.digest, False
        report.environment, report.version, report.partial = held.environment, held.version, True
        if self._catalog_error:
            report.source, report.error = Report.LAST_GOOD, self._catalog_error
        self._on_report(report, _note_outcome(report, outcome))


def _say(run: Run, level: str, message: str) -> None:
    if run.manual:
        run.manual.say(level, message)


def _note_outcome(report: Report, outcome: protocol.Applied | protocol.Skipped) -> dict[str, int]:
    """A run that fell back on its last good catalog stays failed, however that applied."""
    if isinstance(outcome, protocol.Skipped):
        report.status, report.error = Report.SKIPPED, outcome.reason
        return {}
    if not report.error:
        report.status = {"unchanged": Report.UNCHANGED, "changed": Report.CHANGED}.get(outcome.status, Report.FAILED)
        report.error = (outcome.error or "")[:20_000]
    if len(outcome.details) <= DETAILS_LIMIT:
        report.details = outcome.details
    else:
        log.warning("report_details_dropped", bytes=len(outcome.details))
    return outcome.counts
