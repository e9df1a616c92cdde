"""Moves jobs on. Each step is one transaction that locks its job, so one replica drives it at a time."""

from dataclasses import dataclass
from typing import Final

from sqlalchemy import Connection, func, select, update

from muster_orchestrator.context import AppContext
from muster_orchestrator.jobs.rollouts import Rollout
from muster_orchestrator.jobs.rules import (
    OPEN,
    PROBE_SECONDS,
    Action,
    End,
    Halt,
    Job,
    JobNode,
    Options,
    Resend,
    Start,
    advance,
)
from muster_orchestrator.jobs.store import find_job, options_of
from muster_orchestrator.store.database import Record, chunks, fetch_one, lock
from muster_orchestrator.store.tables import job_nodes, jobs, nodes
from muster_orchestrator.webhooks import queue_webhook

_PULL_ONLY: Final = job_nodes.c.node.in_(select(nodes.c.name).where(nodes.c.pull_only))
_TIMES: Final = ("started_at", "sent_at", "heard_at", "finished_at")


@dataclass(frozen=True)
class Command:
    """To be sent once its step has committed. If that never happens, a later step sends it again."""

    node: str
    job: str
    run: str
    options: Options
    expires_at: float


@dataclass(frozen=True)
class Step:
    commands: list[Command]
    finished: str | None = None


def running_jobs(context: AppContext) -> list[int]:
    with context.database.read() as connection:
        return list(connection.scalars(select(jobs.c.id).where(jobs.c.state == "running").order_by(jobs.c.id)))


def step(context: AppContext, number: int, now: float, heard_until: float) -> Step:
    running = select(jobs).where(jobs.c.id == number, jobs.c.state == "running")
    with context.database.read() as connection:
        # Most steps find nothing to do, and should not hold up ingestion to learn that.
        job = fetch_one(connection, running)
        if job is None or not advance(_load(connection, job), now, heard_until):
            return Step([])
    with context.database.write() as connection:
        if job["deploy"]:
            lock(connection, "code")
        job = fetch_one(connection, running.with_for_update(skip_locked=True))
        if job is None:
            return Step([])
        driver = _Driver(context, connection, job, now)
        while job["state"] == "running" and (actions := advance(_load(connection, job), now, heard_until)):
            driver.carry_out(actions)
            if all(isinstance(action, Resend) for action in actions):
                break
        return Step(driver.commands, None if job["state"] == "running" else job["state"])


def _load(connection: Connection, job: Record) -> Job:
    noop = job_nodes.c.outcome["noop"].as_boolean()
    times = (func.coalesce(job_nodes.c[name], 0.0) for name in _TIMES)
    columns = (job_nodes.c.node, job_nodes.c.wave, job_nodes.c.status, *times, func.coalesce(noop, False), _PULL_ONLY)
    members = [JobNode(*row) for row in connection.execute(select(*columns).where(job_nodes.c.job == job["id"]))]
    return Job(options_of(job), members, job["stop"])


class _Driver:
    def __init__(self, context: AppContext, connection: Connection, job: Record, now: float) -> None:
        self._context = context
        self._connection = connection
        self._job = job
        self._now = now
        self._rollout = Rollout.of(connection, context.cipher, job)
        self._members = update(job_nodes).where(job_nodes.c.job == job["id"], job_nodes.c.status.in_(OPEN))
        self.commands: list[Command] = []

    def carry_out(self, actions: list[Action]) -> None:
        self._send(self._unlocked([action.name for action in actions if isinstance(action, Resend)]), {})
        endings: dict[tuple[str, str], list[str]] = {}
        for action in actions:
            if isinstance(action, Start):
                if self._rollout:
                    self._rollout.start(action.wave, action.names)
                self._send(list(action.names), {"status": "sent", "started_at": self._now})
            elif isinstance(action, End):
                endings.setdefault((action.status, action.error), []).append(action.name)
            elif isinstance(action, Halt):
                self._change(stop="halted", reason=action.reason)
            elif not isinstance(action, Resend):
                self._finish(action.state)
        for (status, error), names in endings.items():
            self._end(names, status, error)

    def _unlocked(self, names: list[str]) -> list[str]:
        """The others are being heard from at this moment, and waiting for them could deadlock with the inbox."""
        free = select(job_nodes.c.node).where(job_nodes.c.job == self._job["id"]).with_for_update(skip_locked=True)
        return [
            name for part in chunks(names) for name in self._connection.scalars(free.where(job_nodes.c.node.in_(part)))
        ]

    def _send(self, names: list[str], values: Record) -> None:
        options = options_of(self._job)
        for part in chunks(names):
            sending = self._members.where(job_nodes.c.node.in_(part)).values(sent_at=self._now, **values)
            pulling = set(
                self._connection.scalars(select(nodes.c.name).where(nodes.c.name.in_(part), nodes.c.pull_only))
            )
            for row in self._connection.execute(sending.returning(*job_nodes.c)):
                if row.node in pulling:
                    continue
                # A command must not outlive the verdict that its node is unreachable.
                limit = row.started_at + options.wait if row.status == "sent" else float("inf")
                expires_at = min(limit, self._now + PROBE_SECONDS)
                self.commands.append(Command(row.node, self._job["key"], row.run, options, expires_at))

    def _end(self, names: list[str], status: str, error: str) -> None:
        for part in chunks(names):
            ending = self._members.where(job_nodes.c.node.in_(part))
            self._connection.execute(ending.values(status=status, finished_at=self._now, outcome={"error": error}))
            if self._rollout and status != "failed":
                self._rollout.unpin(part)

    def _change(self, **values: object) -> None:
        self._connection.execute(update(jobs).where(jobs.c.id == self._job["id"]).values(**values))
        self._job.update(values)

    def _finish(self, state: str) -> None:
        self._change(state=state, finished_at=self._now)
        if self._rollout:
            self._rollout.finish(state)
        if state in ("failed", "halted"):
            queue_webhook(
                self._connection,
                self._context.settings,
                "job_failed",
                {"job": find_job(self._connection, self._job["id"])},
            )
