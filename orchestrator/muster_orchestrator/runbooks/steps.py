"""Starts a runbook's steps as jobs, on the present rights of its starter, and reads what came of them."""

from collections.abc import Sequence
from typing import Any, Final

import msgspec
from sqlalchemy import Connection, Row, select

from muster_model.actions import ErrorKind, Result
from muster_model.report import RunReport
from muster_model.runbooks import Act, NodeValues, Run, StepEnd
from muster_model.states import JOB_NODE_SUCCEEDED, JobNodeStatus, JobState
from muster_model.wording import some_names
from muster_orchestrator.actions.results import read_results
from muster_orchestrator.confinement import is_confined
from muster_orchestrator.inventory.nodes import extensions_of
from muster_orchestrator.inventory.residents import residents
from muster_orchestrator.jobs.acting import NewAction, start_action
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import JobNodeResult, create_job, read_job_nodes
from muster_orchestrator.processors.puppet_report import report_of_apply
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.rows import RunbookRow
from muster_orchestrator.store.sight import Sight, narrowed
from muster_orchestrator.store.tables import jobs, runbook_entries
from muster_orchestrator.trust import audit, rights
from muster_orchestrator.trust.tokens import holder_of

_EVERY_NODE: Final = 10**9
_KIND_OF_STATUS: Final[dict[JobNodeStatus, str]] = {
    JobNodeStatus.UNREACHABLE: ErrorKind.UNREACHABLE,
    JobNodeStatus.SKIPPED: ErrorKind.SKIPPED,
}


def sight_of_run(connection: Connection, cipher: ColumnCipher, run: RunbookRow) -> Sight | None:
    """The nodes that a run knows of: those on which its starter may run it now. To the run, no others exist.

    Whoever starts a runbook of a confined environment, it knows only that environment's nodes.
    """
    caller, attempt = holder_of(connection, run["token"]), rights.Attempt("runbook", run["name"], run["environment"])
    rights.require(connection, cipher, caller, attempt)
    sight = rights.sight_of(connection, cipher, caller, rights.roles_for(caller, attempt))
    if not is_confined(connection, run["environment"]):
        return sight
    own = frozenset(residents(connection, cipher, run["environment"]))
    return Sight(own & sight.nodes if sight else own)


def start_step(
    connection: Connection, cipher: ColumnCipher, run: RunbookRow, position: int, step: Act | Run
) -> dict[str, Any]:
    """Gives the columns of its entry. A name that is no node's fails alone, as one that can't be reached does."""
    caller, given = holder_of(connection, run["token"]), run["options"]
    with narrowed(connection, sight_of_run(connection, cipher, run)):
        names = sorted(extensions_of(connection, step.nodes))
    unknown = {"unknown_nodes": sorted(set(step.nodes).difference(names))}
    if not names:
        return unknown
    timeout, wait = step.timeout or given["timeout"], step.wait or given["wait"]
    label, key = f"{some_names(names)}, in runbook run {run['id']}", f"runbook {run['key']} step {position}"
    if isinstance(step, Run):
        options = Options(noop=step.noop, tags=step.tags, skip_tags=step.skip_tags, timeout=timeout, wait=wait)
        job = create_job(connection, label, names, options, caller.name, key=key)
        audit.record(connection, caller.name, "run", label, job=job, nodes=len(names), noop=step.noop)
        return {"job": job, **unknown}
    new = NewAction(
        target=label,
        names=names,
        action=step.action,
        per_node=step.per_node,
        options=Options(timeout=timeout, wait=wait),
        override_freeze=given["override_freeze"],
        environment=run["environment"],
        key=key,
        runbook=run["name"],
    )
    return {"job": start_action(connection, cipher, caller, new), **unknown}


def ended_steps(connection: Connection, run: int, positions: Sequence[int]) -> list[Row[Any]]:
    columns = runbook_entries.c
    has_ended = jobs.c.state.is_distinct_from(JobState.RUNNING) & (
        columns.due_at.is_(None) | (columns.due_at <= SHARED_TIME)
    )
    wanted = select(*columns["position", "kind", "job", "unknown_nodes"])
    wanted = wanted.outerjoin(jobs, jobs.c.id == columns.job).where(columns.run == run, has_ended)
    return [row for part in chunks(positions) for row in connection.execute(wanted.where(columns.position.in_(part)))]


def end_of(connection: Connection, cipher: ColumnCipher, step: Row[Any]) -> StepEnd:
    """For one of `ended_steps`."""
    values: NodeValues = {
        name: Result.failure(ErrorKind.UNREACHABLE, f"The fleet has no node named {name}").value
        for name in step.unknown_nodes or ()
    }
    if step.job and step.kind == "run":
        values |= {
            node["name"]: _value_of_run(node) for node in read_job_nodes(connection, step.job, None, _EVERY_NODE)
        }
    elif step.job:
        for node, _, result in read_results(connection, cipher, step.job):
            value = (result or Result.failure(ErrorKind.NO_RESULT, "The job ended without this node")).value
            values[node] = _with_puppet_report(node, value) if step.kind == "apply" else value
    return StepEnd(step.position, values)


def _value_of_run(node: JobNodeResult) -> dict[str, Any]:
    value: dict[str, Any] = {key: node[key] for key in ("status", "changed", "drift", "pending", "noop", "report")}
    if node["frozen"]:
        return value | Result.failure(ErrorKind.FROZEN, "The node is frozen, so its run changed nothing").value
    if node["status"] in JOB_NODE_SUCCEEDED:
        return value
    kind = _KIND_OF_STATUS.get(node["status"], "muster/run-failure")
    return value | Result.failure(kind, node["error"] or f"The run is {node['status']}").value


def _with_puppet_report(node: str, value: dict[str, Any]) -> dict[str, Any]:
    if "report" not in value:
        return value
    try:
        report = msgspec.convert(value["report"], RunReport)
    except msgspec.ValidationError:
        return Result.failure("bolt/invalid-report", "The node's report is malformed").value
    return value | {"report": msgspec.to_builtins(report_of_apply(node, report))}
