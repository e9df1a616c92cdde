"""A stored report in Puppet's format 12, as report processors expect it.

It is made from what the orchestrator stored, so it is alike for both kinds of agent and has the same secrets hidden.
What is not stored is derived: tags from the node's catalog, and the time of each line from the run's end.
"""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Final

from msgspec import Struct
from sqlalchemy import Connection

from muster_model.catalog import ref_of
from muster_model.redaction import Secrets
from muster_model.reference import Reference
from muster_model.report import LEVELS, Event, Log, Outcome, RunReport
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.history import read_run
from muster_orchestrator.inventory.puppet_terms import (
    EVENT_STATUSES,
    REPORT_FORMAT,
    cached_status,
    puppet_version,
    with_error,
)
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.rows import ReportSummary
from muster_proto.errors import NotFound

RESOURCE_STATES: Final = ("skipped", "failed", "failed_to_restart", "changed", "out_of_sync", "corrective_change")
_TAG: Final = re.compile(r"\w[\w:.-]*")


class PuppetLog(Struct, kw_only=True):
    """One line of a run's log."""

    level: str
    message: str
    source: str
    tags: list[str]
    time: datetime
    file: str | None = None
    line: int | None = None


class PuppetEvent(Struct, kw_only=True):
    """A change of one property, a refresh, or a failure."""

    name: str
    status: str
    message: str
    time: datetime
    property: str | None = None
    previous_value: str | None = None
    desired_value: str | None = None
    audited: bool = False
    redacted: bool = False
    corrective_change: bool = False


class PuppetStatus(Struct, kw_only=True):
    """What became of one resource."""

    resource: str
    resource_type: str
    title: str
    file: str | None
    line: int | None
    containment_path: list[str]
    evaluation_time: float
    tags: list[str]
    time: datetime
    failed: bool
    failed_to_restart: bool
    changed: bool
    out_of_sync: bool
    skipped: bool
    corrective_change: bool
    change_count: int
    out_of_sync_count: int
    events: list[PuppetEvent]


class PuppetMetric(Struct):
    """A group of a run's figures, each with its name and label."""

    name: str
    label: str
    values: list[tuple[str, str, float]]


class PuppetReport(Struct, kw_only=True):
    """One run."""

    host: str
    time: datetime
    configuration_version: str
    code_id: str | None
    transaction_uuid: str
    report_format: int = REPORT_FORMAT
    puppet_version: str
    status: str
    transaction_completed: bool
    noop: bool
    noop_pending: bool
    corrective_change: bool
    environment: str
    cached_catalog_status: str | None
    logs: list[PuppetLog]
    metrics: dict[str, PuppetMetric]
    resource_statuses: dict[str, PuppetStatus]


def read_puppet_report(connection: Connection, cipher: ColumnCipher, number: int) -> PuppetReport | None:
    """None once retention has dropped the report."""
    try:
        summary, run = read_run(connection, cipher, number)
    except NotFound:
        return None
    tags = _catalog_tags(connection, cipher, summary["node"], run) if run.resources else {}
    return puppet_report(summary, run, tags)


def report_of_apply(node: str, run: RunReport) -> PuppetReport:
    """For a runbook's apply block, whose report is in its result and not among the node's."""
    summary: Any = dict.fromkeys(("run", "environment", "version", "release"), "")
    summary |= {"node": node, "at": time.time(), "seconds": run.seconds or 0, "catalog": "compiled"}
    return puppet_report(summary | {"status": run.status, "noop": run.noop, "error": run.error}, run, {})


def _catalog_tags(connection: Connection, cipher: ColumnCipher, node: str, run: RunReport) -> dict[str, list[str]]:
    content, wanted = read_content(connection, cipher, node), {outcome.ref for outcome in run.resources}
    if content is None:
        return {}
    secrets = Secrets.of(content)
    return {ref_of(each): secrets.hide_resource(each)["tags"] for each in content.resources if ref_of(each) in wanted}


def puppet_report(summary: ReportSummary, run: RunReport, tags: Mapping[str, list[str]]) -> PuppetReport:
    """`tags` are by resource. One that is not among them gets those that its type and containers would give it."""
    ended, applied = datetime.fromtimestamp(summary["at"], UTC), summary["catalog"] != "none"
    statuses = [_status(outcome, tags.get(outcome.ref), ended) for outcome in run.resources]
    return PuppetReport(
        host=summary["node"],
        time=datetime.fromtimestamp(max(summary["at"] - summary["seconds"], 0), UTC),
        configuration_version=summary["version"][:12],
        code_id=summary["version"] or None,
        transaction_uuid=summary["run"],
        puppet_version=puppet_version(summary["release"]),
        status=summary["status"],
        transaction_completed=applied,
        noop=summary["noop"],
        noop_pending=run.counts.pending > 0,
        corrective_change=any(status.corrective_change for status in statuses),
        environment=summary["environment"],
        cached_catalog_status=cached_status(summary["catalog"]),
        logs=_logs(list(_lines(summary, run)), statuses, ended),
        metrics=_metrics(run, statuses) if applied else {},
        resource_statuses={status.resource: status for status in statuses},
    )


def _status(outcome: Outcome, tags: list[str] | None, ended: datetime) -> PuppetStatus:
    reference, events = Reference.split(outcome.ref), list(_events(outcome, ended))
    containers = _containers(outcome.path)
    changes = sum(event.status == "success" for event in events)
    return PuppetStatus(
        resource=outcome.ref,
        resource_type=reference.type,
        title=reference.title,
        file=outcome.file,
        line=outcome.line,
        containment_path=[*containers, outcome.ref],
        evaluation_time=outcome.seconds,
        tags=_automatic_tags(reference, containers) if tags is None else tags,
        time=ended,
        failed=outcome.status == "failed",
        failed_to_restart=False,
        changed=changes > 0,
        out_of_sync=bool(events),
        skipped=outcome.status == "skipped",
        corrective_change=outcome.is_corrective,
        change_count=changes,
        out_of_sync_count=len(events),
        events=events,
    )


def _containers(path: list[str]) -> list[str]:
    """Puppet starts with the stage, and names a class bare. muster's agent leaves out the stage and the main class."""
    if path and path[0].startswith("Stage["):
        return path
    named = [Reference.split(step).title if step.startswith("Class[") else step for step in path]
    in_class = bool(path) and path[0].startswith("Class[")
    return ["Stage[main]", *named] if in_class else ["Stage[main]", "Main", *named]


def _automatic_tags(reference: Reference, containers: list[str]) -> list[str]:
    names = [reference.type, reference.title, "class", *(step.partition("[")[0] for step in containers[1:])]
    valid = [name.lower() for name in names if _TAG.fullmatch(name) and name != "Main"]
    return list(dict.fromkeys(tag for name in valid for tag in (name, *name.split("::"))))


def _events(outcome: Outcome, ended: datetime) -> Iterator[PuppetEvent]:
    changes = [event for event in outcome.events if event.status in EVENT_STATUSES]
    for event in changes:
        yield PuppetEvent(
            name=f"{event.property}_changed",
            status=EVENT_STATUSES[event.status],
            message=_in_words(event, outcome),
            time=ended,
            property=event.property,
            previous_value=event.previous,
            desired_value=event.desired,
            redacted=event.redacted,
            corrective_change=outcome.is_corrective,
        )
    if outcome.refreshed:
        yield PuppetEvent(name="restarted", status="success", message="Triggered 'refresh'", time=ended)
    if outcome.status == "pending" and not changes:
        yield PuppetEvent(name="noop_restart", status="noop", message="Would have triggered 'refresh'", time=ended)
    if outcome.status == "failed" and all(event.status != "failed" for event in changes):
        yield PuppetEvent(name="resource_error", status="failure", message=outcome.message or "", time=ended)


def _in_words(event: Event, outcome: Outcome) -> str:
    if event.status == "failed":
        return outcome.message or ""
    if event.status == "pending":
        return f"current_value '{event.previous}', should be '{event.desired}' (noop)"
    return f"{event.property} changed '{event.previous}' to '{event.desired}'"


def _lines(summary: ReportSummary, run: RunReport) -> Iterator[Log]:
    """Processors count on the line with which Puppet ends each run that had a catalog."""
    yield from with_error(run.logs, summary["error"])
    if summary["catalog"] != "none" and not any(log.message.startswith("Applied catalog in ") for log in run.logs):
        yield Log(level="notice", message=f"Applied catalog in {summary['seconds']:.2f} seconds")


def _logs(lines: list[Log], statuses: list[PuppetStatus], ended: datetime) -> list[PuppetLog]:
    """A line's source is a resource's reference from muster's agent, and its path or a property's from Puppet's."""
    by_source = {source: status for status in statuses for source in (status.resource, _path_of(status))}
    logs = []
    for line in lines:
        level, source = line.level if line.level in LEVELS else "notice", line.source or "Puppet"
        log = PuppetLog(level=level, message=line.message, source=source, tags=[level], time=ended)
        if status := by_source.get(source) or by_source.get(source.rpartition("/")[0]):
            log.source = _path_of(status) if source == status.resource else source
            log.tags, log.file, log.line = [level, *status.tags], status.file, status.line
        logs.append(log)
    return logs


def _path_of(status: PuppetStatus) -> str:
    return "/" + "/".join(status.containment_path)


def _metrics(run: RunReport, statuses: list[PuppetStatus]) -> dict[str, PuppetMetric]:
    events = Counter(event.status for status in statuses for event in status.events)
    states = {state: sum(getattr(status, state) for status in statuses) for state in RESOURCE_STATES}
    groups: dict[str, Mapping[str, float]] = {
        "resources": {"total": run.counts.total, **states, "restarted": run.counts.refreshed, "scheduled": 0},
        "time": {**run.timings, "total": run.seconds or 0.0},
        "changes": {"total": events["success"]},
        "events": {"total": events.total(), "failure": 0, "success": 0, **events},
    }
    return {
        group: PuppetMetric(group, _label(group), [(name, _label(name), number) for name, number in numbers.items()])
        for group, numbers in groups.items()
    }


def _label(name: str) -> str:
    return name.capitalize().replace("_", " ")
