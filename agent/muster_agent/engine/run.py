"""Applies a catalog to this machine."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from muster_agent.backups import RemoteBucket
from muster_agent.engine.catalog import Loader
from muster_agent.engine.context import RunContext
from muster_agent.engine.graph import connect
from muster_agent.engine.history import History
from muster_agent.engine.lock import run_lock
from muster_agent.engine.result import ApplyResult
from muster_agent.engine.settings import RunSettings
from muster_agent.engine.step import explain
from muster_agent.engine.transaction import Transaction
from muster_agent.errors import CatalogError, ResourceError
from muster_agent.machine.sources import Fetch
from muster_agent.machine.system import System
from muster_model.catalog import CatalogDocument
from muster_model.mounts import MountReader
from muster_model.reference import Reference
from muster_model.report import Log, printable
from muster_model.sources import Listings


def apply_catalog(
    catalog: CatalogDocument,
    settings: RunSettings,
    facts: Mapping[str, Any],
    *,
    sources: Listings | None = None,
    fetch: Fetch | None = None,
    bucket: RemoteBucket | None = None,
    mounts: MountReader | None = None,
    secrets: Iterable[str] = (),
    system: System | None = None,
    on_log: Callable[[Log], None] | None = None,
    stop: threading.Event | None = None,
) -> ApplyResult:
    """Raises `RunRefusedError` if no run may start. Every other fault is in the report.

    `fetch` gives the content with a digest from `sources`. Once `stop` is set, no further resource is started.
    """
    context = RunContext(
        settings,
        facts,
        system,
        sources=sources,
        fetch=fetch,
        bucket=bucket,
        mounts=mounts,
        secrets=secrets,
        on_log=on_log,
    )
    return transact(catalog, context, Transaction, stop)


def transact(
    catalog: CatalogDocument, context: RunContext, begin: Callable[..., Transaction], stop: threading.Event | None
) -> ApplyResult:
    settings = context.settings
    with run_lock(context.vardir, settings.wait_for_lock):
        history = History(context.vardir)
        report = ApplyResult(settings.noop, logs=context.logs)
        started = time.monotonic()
        deadline = context.system.deadline = started + settings.deadline_seconds

        def halt() -> str | None:
            if time.monotonic() >= deadline:
                return f"the run passed its deadline of {settings.deadline_seconds:g} seconds"
            return "the run was told to stop" if stop is not None and stop.is_set() else None

        with context:
            for problem in filter(None, (history.problem, history.secret_places.problem)):
                context.log("warning", problem)
            try:
                graph = connect(Loader(context).load(catalog), context)
            except CatalogError as error:
                report.refusal = context.safe(str(error))
            else:
                try:
                    begin(graph, context, history, report, halt).run()
                finally:
                    _save(history, context)
        for outcome in report.resources:
            outcome.ref = printable(context.secrets.blank(outcome.ref))
            outcome.title = Reference.split(outcome.ref).title
            outcome.path = [printable(context.secrets.blank(container)) for container in outcome.path]
        report.seconds = time.monotonic() - started
        return report


def _save(history: History, context: RunContext) -> None:
    context.speaker = None
    try:
        history.save(context.system)
    except (OSError, ResourceError) as error:
        context.log("warning", f"this run could not be remembered: {explain(error)}")
