"""Moves jobs on, by carrying out what their rules decide.

A step first looks at its job in a read transaction, and most find nothing to do. Otherwise it locks the job, so that
one replica drives it at a time, and asks the rules again until they have nothing more. It gives back the commands to
send, which go out only after the commit: a command that is lost is sent again by a later step.
"""

from dataclasses import dataclass

from sqlalchemy import Connection

from muster_model.actions import ErrorKind
from muster_model.states import JobNodeStatus, JobState
from muster_orchestrator.actions.results import turn_away
from muster_orchestrator.context import AppContext
from muster_orchestrator.jobs.rollouts import Rollout
from muster_orchestrator.jobs.rules import (
    PROBE_SECONDS,
    RESEND_SECONDS,
    End,
    Finish,
    Halt,
    Move,
    Options,
    Resend,
    Start,
    advance,
)
from muster_orchestrator.jobs.store import find_job, find_running_job, load_job, options_of, stop_job
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.job_nodes import SentNode, mark_ended, mark_resent, mark_sent
from muster_orchestrator.store.rows import JobRow
from muster_orchestrator.store.transitions import require_transition
from muster_orchestrator.webhooks import queue_webhook


@dataclass(frozen=True)
class Command:
    """A request for one node to run, as part of a job."""

    node: str
    job: str
    run: str
    options: Options
    expires_at: float


@dataclass(frozen=True)
class Call:
    """Word to one node that a job has an action for it."""

    node: str
    job: str
    expires_at: float
    cancel: bool
    probe: bool
    """It has not answered yet, so it is also asked in a way that an older agent understands."""


@dataclass(frozen=True)
class Step:
    """What one step of a job led to."""

    commands: list[Command | Call]
    finished: JobState | None = None


def step(context: AppContext, number: int, now: float, heard_until: float) -> Step:
    with context.database.read() as connection:
        job = find_running_job(connection, number)
        if job is None or not advance(load_job(connection, job), now, heard_until):
            return Step([])
    with context.database.write() as connection:
        if job["deploy"]:
            lock(connection, "code")
        job = find_running_job(connection, number, claim=True)
        if job is None:
            return Step([])
        driver = _Driver(context, connection, job, now)
        while driver.finished is None:
            moves = advance(load_job(connection, job), now, heard_until)
            driver.carry_out(moves)
            if all(isinstance(move, Resend) for move in moves):
                break
        return Step(driver.commands, driver.finished)


class _Driver:
    """Carries out moves on one locked job, within one transaction."""

    def __init__(self, context: AppContext, connection: Connection, job: JobRow, now: float) -> None:
        self._context = context
        self._connection = connection
        self._job = job
        self._now = now
        self._rollout = Rollout.of(connection, context.cipher, job)
        self.commands: list[Command | Call] = []
        self.finished: JobState | None = None

    def carry_out(self, moves: list[Move]) -> None:
        resent = [move.name for move in moves if isinstance(move, Resend)]
        self._queue_commands(mark_resent(self._connection, self._job["id"], resent, self._now))
        endings: dict[tuple[JobNodeStatus, str], list[str]] = {}
        for move in moves:
            match move:
                case Start(wave, names):
                    self._start(wave, names)
                case End(name, status, error):
                    endings.setdefault((status, error), []).append(name)
                case Halt(reason):
                    stop_job(self._connection, self._job["id"], JobState.HALTED, reason)
                    self._job["stop"] = JobState.HALTED
                case Finish(state):
                    self._finish(state)
        for (status, error), ended in endings.items():
            self._end(ended, status, error)

    def _start(self, wave: int, names: tuple[str, ...]) -> None:
        if self._rollout:
            self._rollout.start(wave, names)
        self._queue_commands(mark_sent(self._connection, self._job["id"], wave, names, self._now))

    def _queue_commands(self, sent: list[SentNode]) -> None:
        options = options_of(self._job)
        for node in sent:
            if node.pull_only:
                if self._job["action"]:
                    self._turn_away_puppet(node.name)
                continue
            expires_at = self._now + PROBE_SECONDS
            if node.status == JobNodeStatus.SENT:
                # A command must not outlive the verdict that its node is unreachable.
                expires_at = min(expires_at, node.started_at + options.wait, options.not_after or expires_at)
            if self._job["action"]:
                self.commands.append(self._call(node, options, expires_at))
            else:
                self.commands.append(Command(node.name, self._job["key"], node.run, options, expires_at))

    def _call(self, node: SentNode, options: Options, expires_at: float) -> Call:
        may_be_last = node.started_at < self._now or options.wait < 2 * RESEND_SECONDS
        probe = node.status == JobNodeStatus.SENT and may_be_last
        return Call(node.name, self._job["key"], expires_at, self._job["stop"] == JobState.CANCELLED, probe)

    def _turn_away_puppet(self, name: str) -> None:
        why = "This node runs Puppet's agent, which is too old for tasks, commands and scripts. Install muster's"
        turn_away(self._connection, self._context.cipher, self._job["id"], name, ErrorKind.AGENT_TOO_OLD, why)

    def _end(self, names: list[str], status: JobNodeStatus, error: str) -> None:
        mark_ended(self._connection, self._job["id"], names, status, error, self._now)
        if self._rollout and status != JobNodeStatus.FAILED:
            self._rollout.unpin(names)

    def _finish(self, state: JobState) -> None:
        require_transition(self._connection, self._job["id"], state, finished_at=self._now)
        self.finished = state
        if self._rollout:
            self._rollout.finish(state)
        if state in (JobState.FAILED, JobState.HALTED):
            job = find_job(self._connection, self._job["id"])
            queue_webhook(self._connection, self._context.settings, "job_failed", {"job": job})
