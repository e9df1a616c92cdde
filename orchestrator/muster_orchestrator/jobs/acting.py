"""Starts jobs whose nodes carry out a task, a command or a script instead of a run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import msgspec
from sqlalchemy import Connection, select, update

from muster_model.actions import Action, ErrorKind, Task
from muster_model.redaction import Secrets
from muster_orchestrator.actions.orders import JobActions, read_actions, store_actions
from muster_orchestrator.actions.results import turn_away
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, job_by_key, require_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import storable
from muster_orchestrator.store.rows import ActionSummary
from muster_orchestrator.store.tables import job_nodes, jobs
from muster_orchestrator.trust import audit, rights
from muster_orchestrator.trust.tokens import Caller

AUDITED_CHARACTERS: Final = 10_000


@dataclass(frozen=True)
class NewAction:
    """A job to be made."""

    target: str
    """What to call its nodes."""
    names: Sequence[str]
    action: Action
    per_node: Mapping[str, Action] = field(default_factory=dict)
    """Each replaces `action` on one node."""
    options: Options = field(default_factory=Options)
    canaries: Collection[str] = ()
    override_freeze: bool = False
    environment: str | None = None
    """Where its task or script is from."""
    key: str | None = None
    """A second start with the same key starts nothing, and gives the first one's job."""
    runbook: str = ""
    """The one that it is a step of. The right to run that covers its steps."""


def start_action(connection: Connection, cipher: ColumnCipher, caller: Caller, new: NewAction) -> int:
    if new.key is not None and (job := job_by_key(connection, new.key)):
        return job
    options = replace(new.options, noop=isinstance(new.action, Task) and new.action.noop)
    job = create_job(connection, new.target, new.names, options, caller.name, canaries=new.canaries, key=new.key)
    _give_action(connection, cipher, caller, job, new)
    return job


def carry_over(connection: Connection, cipher: ColumnCipher, caller: Caller, old: int, job: int) -> None:
    """Gives a job that retries or resumes another the same actions, if that had any, on the rights of its starter."""
    if summary := require_job(connection, old)["action"]:
        names = connection.scalars(select(job_nodes.c.node).where(job_nodes.c.job == job)).all()
        shared, per_node = read_actions(connection, cipher, old, names)
        # Whoever overrode a freeze then knew nothing of those that hold now.
        new = NewAction(f"job {old}", names, shared, per_node, environment=summary["environment"])
        _give_action(connection, cipher, caller, job, new)


def note_too_old(connection: Connection, cipher: ColumnCipher, key: str, node: str) -> bool:
    """For a node that answered a probe. False if the job is one of runs, whose nodes all give such answers."""
    job = connection.scalar(select(jobs.c.id).where(jobs.c.key == key, jobs.c.action.is_not(None)))
    if job is not None:
        why = "This node's agent is too old for tasks, commands and scripts. Upgrade it"
        turn_away(connection, cipher, job, node, ErrorKind.AGENT_TOO_OLD, why)
    return job is not None


def _give_action(connection: Connection, cipher: ColumnCipher, caller: Caller, job: int, new: NewAction) -> None:
    action, everything = new.action, [new.action, *new.per_node.values()]
    done = {("runbook", new.runbook)} if new.runbook else {(each.kind, each.subject) for each in everything}
    for kind, subject in done:
        rights.require(connection, cipher, caller, rights.Attempt(kind, subject, new.environment, new.names))
    store_actions(connection, cipher, job, JobActions(action, new.per_node))
    secrets = Secrets(text for each in everything for text in each.secrets)
    subject = secrets.blank(action.subject)
    summary = ActionSummary(
        kind=action.kind,
        name=storable(subject, 1000),
        environment=new.environment,
        run_as=action.run_as and storable(action.run_as),
        override_freeze=new.override_freeze,
        restarts_nodes=any(each.restarts_node for each in everything),
    )
    connection.execute(update(jobs).where(jobs.c.id == job).values(action=summary))
    audit.record(
        connection,
        caller.name,
        action.kind,
        new.target,
        job=job,
        nodes=len(new.names),
        name=storable(subject, AUDITED_CHARACTERS),
        given=storable(shown_inputs(action, secrets), AUDITED_CHARACTERS),
        environment=new.environment,
        run_as=summary["run_as"],
        noop=isinstance(action, Task) and action.noop,
    )
    if new.override_freeze:
        audit.record(connection, caller.name, "override freeze", new.target, job=job)


def shown_inputs(action: Action, secrets: Secrets) -> str:
    """In JSON, and empty if it has none."""
    inputs = action.inputs()
    return msgspec.json.encode(secrets.hide(inputs)).decode() if inputs else ""
