"""Turns a report of Puppet's into one of muster's."""

import base64
import re
import time
from typing import Any, Final

import msgspec

from muster_gateway.catalogs.stamp import Stamp
from muster_model.catalog import CatalogContent
from muster_model.redaction import HIDDEN, Secrets
from muster_model.report import (
    LONGEST_VALUE,
    Cause,
    Counts,
    Event,
    Log,
    Outcome,
    OutcomeStatus,
    RunReport,
    value_text,
)
from muster_model.secret_places import secret_places
from muster_model.snapshot import DIGEST
from muster_proto.errors import Refused
from muster_proto.messages import Report
from muster_proto.pki.identity import check_environment
from muster_proto.wire.envelope import new_id
from muster_proto.wire.packing import pack

OLDEST_FORMAT: Final = 6
"""The first that tells drift from intended change."""
LONGEST_MESSAGE: Final = 2**16
MOST_LOGS: Final = 5000
RUN_STATUSES: Final = {"unchanged": Report.UNCHANGED, "changed": Report.CHANGED, "failed": Report.FAILED}
EVENT_STATUSES: Final[dict[str, OutcomeStatus]] = {"success": "changed", "noop": "pending", "failure": "failed"}
FAULTS: Final = ("err", "alert", "emerg", "crit")

Part = dict[str, Any]
"""A part of a report in Puppet's own format, which is not checked yet."""


def run_id(transaction: object) -> str:
    return transaction if isinstance(transaction, str) and re.fullmatch(r"[0-9a-f-]{8,64}", transaction) else new_id()


def convert(report: Part, secrets: list[str], served: CatalogContent | None = None) -> Report:
    """The orchestrator hides `secrets`, with those that it knows, before it stores anything.

    What is said of the secret parameters of the catalog that was `served` is hidden here, since the report may reach
    the orchestrator before that catalog does.
    """
    try:
        if int(report["report_format"]) < OLDEST_FORMAT:
            raise Refused(f"The report has format {report['report_format']}, and muster reads {OLDEST_FORMAT} and up")
        return _convert(report, secrets, served)
    except KeyError as error:
        raise Refused(f"The report lacks {str(error)[:100]}, or muster doesn't know it") from None
    except (TypeError, ValueError, AttributeError, OverflowError):
        raise Refused("The report is not in Puppet's format") from None


def _convert(report: Part, secrets: list[str], served: CatalogContent | None) -> Report:
    stamp = Stamp.from_uuid(report.get("catalog_uuid") or "")
    logs = [_log(log) for log in report["logs"] if log["level"] != "debug"]
    resources = [outcome for status in report["resource_statuses"].values() if (outcome := _outcome(status))]
    metrics = {kind: {name: value for name, _, value in each["values"]} for kind, each in report["metrics"].items()}
    timings = {name: round(max(float(value), 0), 4) for name, value in metrics.get("time", {}).items()}
    seconds = min(timings.pop("total", 0), 1e8)
    source = _source(report, stamp)
    status = RUN_STATUSES[report["status"]]
    # Puppet calls a run on the last good catalog a success, though the code may no longer compile.
    if report.get("cached_catalog_status") == "on_failure":
        status = Report.FAILED
    frozen = bool(stamp and stamp.frozen)
    details = RunReport(
        seconds=seconds,
        error=_error(resources, logs) if status == Report.FAILED else None,
        counts=Counts(total=min(max(int(metrics.get("resources", {}).get("total", 0)), 0), 10**8)),
        logs=logs[:MOST_LOGS],
        timings=timings,
    ).with_outcomes(resources)
    if served and resources:
        details = details.without(Secrets(mask=HIDDEN), secret_places(served, Secrets.of(served)))
    # The gateway's clock, which is the one that jobs can trust.
    now = time.time()
    version = report.get("code_id") or ""
    return Report(
        run_id=run_id(report.get("transaction_uuid")),
        started=now - seconds,
        finished=now,
        status=status,
        source=source,
        environment=check_environment(report["environment"]),
        version=version if stamp and DIGEST.fullmatch(version) else "",
        noop=bool(report.get("noop")) or frozen,
        frozen=frozen,
        details=pack({**msgspec.to_builtins(details), "secrets": secrets}),
        release=f"Puppet {report['puppet_version']}"[:100],
    )


def _source(report: Part, stamp: Stamp | None) -> Report.Source:
    if not report["resource_statuses"] and not report.get("catalog_uuid"):
        return Report.NONE
    if report.get("cached_catalog_status", "not_used") != "not_used":
        return Report.LAST_GOOD
    return Report.CACHED if stamp and stamp.cached else Report.COMPILED


def _log(log: Part) -> Log:
    return Log(level=str(log["level"]), source=str(log["source"]), message=str(log["message"])[:LONGEST_MESSAGE])


def _outcome(status: Part) -> Outcome | None:
    """None for a resource that was as it should be."""
    told = [event for event in status["events"] if event["status"] in EVENT_STATUSES]
    failed = status["failed"] or status.get("failed_to_restart")
    if not (told or failed or status["skipped"]):
        return None
    seen: list[OutcomeStatus] = sorted(EVENT_STATUSES[event["status"]] for event in told) or ["skipped"]
    # An event without a property is a refresh or a failure, which has no cause of its own.
    changes = [event for event in told if event.get("property")]
    failures = (str(event["message"])[:LONGEST_MESSAGE] for event in told if event["status"] == "failure")
    return Outcome(
        ref=str(status["resource"]),
        type=status["resource_type"].lower(),
        title=str(status["title"]),
        file=str(status["file"]) if status.get("file") else None,
        line=int(status["line"]) if status.get("line") else None,
        path=[str(step) for step in status.get("containment_path") or ()][:-1],
        status="failed" if failed else seen[0],
        cause=_cause([event for event in changes if event["status"] != "failure"]),
        refreshed=any(event["status"] == "success" and not event.get("property") for event in told),
        seconds=round(float(status.get("evaluation_time") or 0), 4),
        message=next(failures, None),
        events=[_event(event) for event in changes],
    )


def _cause(changes: list[Part]) -> Cause | None:
    if not changes:
        return None
    return "drift" if any(event.get("corrective_change") for event in changes) else "intended"


def _event(event: Part) -> Event:
    return Event(
        property=str(event["property"]),
        previous=value_text(event.get("previous_value"))[:LONGEST_VALUE],
        desired=_checksum_in_clear(value_text(event.get("desired_value")))[:LONGEST_VALUE],
        status=EVENT_STATUSES[event["status"]],
        redacted=bool(event.get("redacted")),
    )


def _checksum_in_clear(text: str) -> str:
    """Puppet 8 holds the checksum of new content as binary, which its reports give in base64."""
    try:
        decoded = base64.b64decode(text.replace("\n", ""), validate=True).decode()
    except ValueError:
        return text
    return decoded if re.fullmatch(r"\{\w+\}[0-9a-f]+", decoded) else text


def _error(resources: list[Outcome], logs: list[Log]) -> str:
    failures = [f"{each.ref}: {each.message}" for each in resources if each.message]
    faults = [log.message for log in logs if log.level in FAULTS and log.source != "Facter"]
    return next(iter(failures + faults), "The run failed, and its report doesn't say why")
