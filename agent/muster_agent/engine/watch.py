"""Repairs managed files as soon as they drift, from the catalog at hand."""

import os
import stat
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from muster_agent.backups import RemoteBucket
from muster_agent.engine.catalog import Loader
from muster_agent.engine.context import RunContext
from muster_agent.engine.history import History, history_path
from muster_agent.engine.result import ApplyResult
from muster_agent.engine.run import transact
from muster_agent.engine.settings import RunSettings
from muster_agent.engine.step import Step
from muster_agent.engine.transaction import Kind, Plan, Transaction
from muster_agent.errors import CatalogError, ResourceError, RunRefusedError
from muster_agent.machine.sources import Fetch
from muster_agent.resource import Change
from muster_language import PuppetError
from muster_model.catalog import CatalogDocument
from muster_model.mounts import MountReader
from muster_model.report import Cause, Log
from muster_model.sources import Listings

Marks = dict[str, tuple[int, ...]]
"""By watched path, what it looked like when it was last known to be right."""

_QUIET_MILLISECONDS = 500


def watch(
    catalog: CatalogDocument,
    settings: RunSettings,
    facts: Mapping[str, Any],
    *,
    stop: threading.Event,
    on_report: Callable[[ApplyResult], None],
    sources: Listings | None = None,
    fetch: Fetch | None = None,
    bucket: RemoteBucket | None = None,
    mounts: MountReader | None = None,
    secrets: Iterable[str] = (),
    on_log: Callable[[Log], None] | None = None,
) -> None:
    """Returns once `stop` is set. `on_report` hears only of repairs that found something to do."""
    # Lazily, so that a repair makes only the Deferred calls that it needs.
    settings = replace(settings, lazy_deferred=True)
    new_context = partial(
        RunContext, settings, facts, sources=sources, fetch=fetch, bucket=bucket, mounts=mounts, secrets=tuple(secrets)
    )
    marks = _survey(catalog, new_context())
    while _wait_for_drift(marks, stop):
        # What is still missing gets another try, as its folder may be coming back.
        drifted = _drifted(marks) | {path for path, mark in marks.items() if not mark}
        before = dict(marks)
        marks |= {path: _mark(path) for path in drifted}
        try:
            report = transact(catalog, new_context(on_log=on_log), partial(_Repair, marks, drifted), stop)
        except RunRefusedError:
            marks = before
            stop.wait(1)
            continue
        if report.error or any(outcome.status != "skipped" for outcome in report.resources):
            on_report(report)


def _mark(path: str) -> tuple[int, ...]:
    try:
        found = os.lstat(path)
        mark = (found.st_ino, found.st_mode, found.st_uid, found.st_gid)
        if path.endswith("/"):
            return (*mark, hash(frozenset(os.listdir(path))))
    except OSError:
        return ()
    return mark if stat.S_ISDIR(found.st_mode) else (*mark, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _drifted(marks: Marks) -> set[str]:
    return {path for path, mark in marks.items() if _mark(path) != mark}


def _watched(step: Step) -> list[str]:
    try:
        return list(step.kind.watched(step.spec)) if step.kind is not None and step.spec is not None else []
    except (OSError, ResourceError, PuppetError):
        return []


def _survey(catalog: CatalogDocument, context: RunContext) -> Marks:
    """What is missing, or newer than the last run's record, may have drifted already, so gets a mark that fits none."""
    marks: Marks = {}
    with context, suppress(CatalogError):
        record = context.system.stat(history_path(context.vardir))
        for path in (path for step in Loader(context).load(catalog) for path in _watched(step)):
            marks[path] = (0,)
            with suppress(OSError):
                mark = _mark(path)
                if record and os.lstat(path).st_ctime_ns < record.st_mtime_ns:
                    marks[path] = mark
    return marks


def _wait_for_drift(marks: Marks, stop: threading.Event) -> bool:
    """The kernel's events only say when to look. The marks decide, so our own writes start no repair."""
    import watchfiles

    names = {path.rstrip("/") or "/" for path in marks}
    listed = {path.rstrip("/") for path in marks if path.endswith("/")}
    for path in list(names):
        while (path := os.path.dirname(path)) not in names:
            names.add(path)
    folders = [path for path in {*listed, *map(os.path.dirname, names)} if os.path.isdir(path)]
    if stop.is_set() or _drifted(marks):
        return not stop.is_set()
    wakings = watchfiles.watch(
        *folders,
        watch_filter=lambda change, path: path in names or os.path.dirname(path) in listed,
        recursive=False,
        debounce=200,
        rust_timeout=_QUIET_MILLISECONDS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    with suppress(OSError, RuntimeError):
        for number, events in enumerate(wakings if folders else ()):
            # The first look catches what happened before the watches were in place.
            if (events or number == 0) and _drifted(marks):
                return True
    # Without watches, as when the kernel has none left to give, looking regularly does as well.
    while not stop.wait(_QUIET_MILLISECONDS / 1000):
        if _drifted(marks):
            return True
    return False


class _Repair(Transaction):
    """A run in which only resources with a drifted file are looked at. The rest just answer notifications."""

    def __init__(
        self,
        marks: Marks,
        drifted: set[str],
        graph: list[Step],
        context: RunContext,
        history: History,
        report: ApplyResult,
        halt: Callable[[], str | None],
    ) -> None:
        super().__init__(graph, context, history, report, halt)
        self._marks = marks
        self._drifted = drifted
        self._suspect = False
        history.frozen = True

    def _turn(self, step: Step) -> None:
        paths = _watched(step)
        self._suspect = not self._drifted.isdisjoint(paths) or any(self._was_listed(path) for path in paths[:2])
        if self._suspect:
            self._marks |= {path: _mark(path) for path in paths}
        if self._suspect or (step.notified and step.kind is not None and step.kind.refreshable):
            super()._turn(step)
        if self._suspect and self._outcomes:
            # A list of names keeps its earlier mark, or a file that came in meanwhile would pass for checked.
            self._marks |= {path: _mark(path) for path in paths if not path.endswith("/")}

    def _was_listed(self, path: str) -> bool:
        return path.endswith("/") and any(each.startswith(path) for each in self._drifted)

    def _carry_out(self, step: Step, kind: Kind, plan: Plan, cause: Cause) -> list[Change]:
        """What the last run did not reach, perhaps since a dependency failed, is not for a repair to bring about."""
        if cause != "intended":
            return super()._carry_out(step, kind, plan, cause)
        self._skip(step, "only a full run makes an intended change", "debug")
        return []

    def _apply(self, step: Step, kind: Kind) -> None:
        if self._suspect:
            super()._apply(step, kind)
        else:
            self._refresh(step, kind, [])
