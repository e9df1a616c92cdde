"""Completes a run of Puppet's agent with what only the orchestrator knows: secrets, history and waiting jobs."""

from dataclasses import replace
from typing import Final

from sqlalchemy import Connection

from muster_model.catalog import CatalogContent
from muster_model.redaction import Secrets
from muster_model.report import RunReport
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.history import last_reports
from muster_orchestrator.inventory.reports import Run
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.job_nodes import jobs_awaiting_pull

FLAPPING_RUNS: Final = 3


def complete_run(connection: Connection, cipher: ColumnCipher, run: Run, started: float) -> Run:
    """Puppet hides Sensitive values, but doesn't know which text was decrypted, nor what its earlier runs did."""
    secrets = Secrets.of(read_content(connection, cipher, run.node) or CatalogContent())
    secrets.update(run.secrets)
    report = run.report.without(secrets)
    flapping = _flapping(connection, cipher, run.node, report)
    for outcome in report.resources:
        if outcome.ref in flapping and outcome.status == "changed":
            outcome.cause = "flapping"
    jobs = jobs_awaiting_pull(connection, run.node, run.run, started)
    return replace(run, report=report.with_outcomes(report.resources), jobs=tuple(jobs), secrets=())


def _flapping(connection: Connection, cipher: ColumnCipher, node: str, report: RunReport) -> set[str]:
    """The resources that drift now, and were put right in each of the runs just before."""
    again = {outcome.ref for outcome in report.resources if outcome.cause == "drift"}
    earlier = last_reports(connection, cipher, node, FLAPPING_RUNS - 1) if again else []
    for before in earlier:
        again &= {outcome.ref for outcome in before.resources if outcome.status == "changed" and outcome.is_corrective}
    return again if len(earlier) == FLAPPING_RUNS - 1 else set()
