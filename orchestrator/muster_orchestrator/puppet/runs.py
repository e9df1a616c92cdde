"""Completes a run of Puppet's agent with what only the orchestrator knows: secrets, history and waiting jobs."""

from dataclasses import replace
from typing import Final

from sqlalchemy import Connection

from muster_model.catalog import CatalogContent, ref_of
from muster_model.redaction import Secrets
from muster_model.report import RunReport
from muster_model.secret_places import all_secret_places, file_place, places_left
from muster_orchestrator.catalogs.records import read_content, read_state, rewrite_former_secrets
from muster_orchestrator.inventory.history import last_reports
from muster_orchestrator.inventory.nodes import claim_node
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.job_nodes import jobs_awaiting_pull

FLAPPING_RUNS: Final = 3


def complete_run(connection: Connection, cipher: ColumnCipher, run: Run, started: float) -> Run:
    """Puppet hides Sensitive values, but doesn't know which text was decrypted, nor what its earlier runs did."""
    content = read_content(connection, cipher, run.node) or CatalogContent()
    secrets = Secrets.of(content)
    secrets.update(run.secrets)
    places = all_secret_places(content, secrets) if run.report.resources else {}
    report = run.report.without(secrets, places)
    if content.former_secrets and report.counts.changed:
        _forget_replaced_secrets(connection, cipher, run)
    flapping = _flapping(connection, cipher, run.node, report)
    for outcome in report.resources:
        if outcome.ref in flapping and outcome.status == "changed":
            outcome.cause = "flapping"
    jobs = jobs_awaiting_pull(connection, run.node, run.run, started)
    partial = _is_partial(run, content)
    return replace(run, report=report.with_outcomes(report.resources), jobs=tuple(jobs), secrets=(), partial=partial)


def _is_partial(run: Run, content: CatalogContent) -> bool:
    """Puppet doesn't say that it ran some tags. Where nothing failed, only a schedule skips a resource otherwise."""
    skipped = {outcome.ref for outcome in run.report.resources if outcome.status == "skipped"}
    if not skipped or run.status == "failed":
        return False
    unscheduled = (each for each in content.resources if "schedule" not in each.get("parameters", {}))
    return any(ref_of(each) in skipped for each in unscheduled)


def has_held_secret(connection: Connection, cipher: ColumnCipher, node: str, path: str) -> bool:
    """Whether a file of a node that runs Puppet's agent holds a secret, or may still."""
    content = read_content(connection, cipher, node) or CatalogContent()
    return file_place(path) in all_secret_places(content, Secrets.of(content))


def _forget_replaced_secrets(connection: Connection, cipher: ColumnCipher, run: Run) -> None:
    # With the node's row locked, no other replica stores a newer catalog meanwhile.
    claim_node(connection, run.node)
    state, content = read_state(connection, run.node), read_content(connection, cipher, run.node)
    # A run of an earlier catalog may have written the secret again.
    if state is None or content is None or run.version != state["version"] or run.at < state["compiled_at"]:
        return
    replaced = {
        outcome.ref: [event.property for event in outcome.events if event.status == "changed"]
        for outcome in run.report.resources
    }
    rewrite_former_secrets(connection, cipher, run.node, places_left(content, replaced))


def _flapping(connection: Connection, cipher: ColumnCipher, node: str, report: RunReport) -> set[str]:
    """The resources that drift now, and were put right in each of the runs just before."""
    again = {outcome.ref for outcome in report.resources if outcome.cause == "drift"}
    earlier = last_reports(connection, cipher, node, FLAPPING_RUNS - 1) if again else []
    for before in earlier:
        again &= {outcome.ref for outcome in before.resources if outcome.status == "changed" and outcome.is_corrective}
    return again if len(earlier) == FLAPPING_RUNS - 1 else set()
