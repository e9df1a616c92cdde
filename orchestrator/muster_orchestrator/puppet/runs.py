"""Completes a run of Puppet's agent with what only the orchestrator knows: secrets, history and waiting jobs."""

from dataclasses import replace
from typing import Final

from sqlalchemy import Connection, select

from muster_model.catalog import CatalogContent
from muster_model.redaction import HIDDEN, Secrets
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.history import LogLine, ReportedResource
from muster_orchestrator.inventory.reports import Run
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.job_nodes import jobs_awaiting_pull
from muster_orchestrator.store.tables import reports

FLAPPING_RUNS: Final = 3


def complete_run(connection: Connection, cipher: ColumnCipher, run: Run, started: float) -> Run:
    body = dict(run.body)
    content = read_content(connection, cipher, run.node)
    decrypted = [*body.pop("secrets", ()), *(content.secrets if content else ())]
    secrets = Secrets.of(replace(content or CatalogContent(), secrets=decrypted))
    flapping = _flapping(connection, cipher, run)
    resources = [_hidden(each, secrets) for each in run.resources]
    for told, resource in zip(run.resources, resources, strict=True):
        if resource["ref"] in flapping and told["status"] == "changed":
            resource["cause"] = "flapping"
    causes = [resource.get("cause") for resource in resources]
    body |= {
        "resources": resources,
        "logs": _hidden_logs(body.get("logs", []), secrets),
        "error": body.get("error") and secrets.blank(body["error"]),
        "flapping": [resource["ref"] for resource in resources if resource.get("cause") == "flapping"],
        "counts": {**body.get("counts", {}), **{cause: causes.count(cause) for cause in ("drift", "flapping")}},
    }
    keys = jobs_awaiting_pull(connection, run.node, run.run, started)
    return replace(run, body=body, jobs=tuple(keys))


def _hidden(resource: ReportedResource, secrets: Secrets) -> ReportedResource:
    """Puppet hides Sensitive values, but doesn't know which text was decrypted."""
    hidden = {"previous": HIDDEN, "desired": HIDDEN, "redacted": True}
    return {
        **resource,
        **{key: secrets.blank(resource[key]) for key in ("ref", "title", "message") if resource.get(key)},
        "path": [secrets.blank(step) for step in resource.get("path", ())],
        # The old value of a secret is a secret too, though nothing marks it as one.
        "events": [
            event | hidden if secrets.within(f"{event.get('previous')}\n{event.get('desired')}") else event
            for event in resource.get("events", ())
        ],
    }


def _hidden_logs(logs: list[LogLine], secrets: Secrets) -> list[LogLine]:
    """A diff or a note of a change has the old value beside the new, so it goes whole. A fault must stay readable."""
    return [
        log
        | {"source": secrets.blank(log.get("source") or "")}
        | {"message": secrets.blank(log["message"]) if log["level"] == "err" else secrets.hide(log["message"])}
        for log in logs
    ]


def _flapping(connection: Connection, cipher: ColumnCipher, run: Run) -> set[str]:
    """The resources that drift now, and were put right in each of the runs just before."""
    again = {resource["ref"] for resource in run.resources if resource.get("cause") == "drift"}
    last = select(reports.c.sealed).where(reports.c.node == run.node).order_by(reports.c.id.desc())
    earlier = connection.scalars(last.limit(FLAPPING_RUNS - 1)).all() if again else []
    for sealed in earlier:
        resources = cipher.open(sealed, f"report of {run.node}").get("resources", ())
        again &= {
            each["ref"]
            for each in resources
            if each["status"] == "changed" and each.get("cause") in ("drift", "flapping")
        }
    return again if len(earlier) == FLAPPING_RUNS - 1 else set()
