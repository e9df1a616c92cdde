"""The runs that the orchestrator has asked for, and what it has said of this node. All of it survives a restart."""

import base64
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Final

import structlog

from muster_agent.service.manual import ManualRun
from muster_agent.service.owner import Owner, stamp, why_foreign
from muster_proto.messages import CommandAck, NodeState, RunCommand
from muster_proto.runtime.storage import read_record, write_record
from muster_proto.wire.envelope import HOUR, VerifiedMessage, new_id

FORMAT: Final = 1
REMEMBERED_SECONDS: Final = 24 * HOUR
"""How long past its command's expiry a job's id is kept, in case the clock goes back."""

log = structlog.get_logger()


@dataclass(frozen=True)
class Job:
    """What a command asks of this node, and how far that has got."""

    run_id: str
    expires: float
    noop: bool = False
    tags: Sequence[str] = ()
    skip_tags: Sequence[str] = ()
    environment: str = ""
    envelope: str = ""
    """In base64, for a run in another environment: the worker wants the orchestrator's own word."""
    stage: CommandAck.Stage = CommandAck.ACCEPTED

    def merges_with(self, other: "Job") -> bool:
        mine, theirs = ((job.noop, set(job.tags), set(job.skip_tags), job.environment) for job in (self, other))
        return mine == theirs


@dataclass(frozen=True)
class Run:
    """One run, for the timer, for someone on the node, or for any number of jobs that ask the same."""

    job: Job = field(default_factory=lambda: Job(new_id(), 0))
    job_ids: Sequence[str] = ()
    manual: ManualRun | None = None

    @classmethod
    def by_hand(cls, manual: ManualRun, own_environment: str) -> "Run":
        asked = manual.request
        environment = "" if asked.environment == own_environment else asked.environment
        return cls(Job(new_id(), 0, asked.noop, asked.tags, asked.skip_tags, environment), manual=manual)

    @property
    def named_environment(self) -> str:
        """The one that someone on the node asked for. Unlike a command's, it doesn't overrule the classifier."""
        return self.manual.request.environment if self.manual else ""


class JobJournal:
    """The node's jobs and its part of the fleet state, in one file. Any thread may call it."""

    def __init__(self, path: Path, owner: Owner | None = None) -> None:
        record = read_record(path, FORMAT) or {}
        self.refusal = why_foreign(record, owner)
        """Why the file was passed over, if it was not this node's."""
        if self.refusal:
            log.warning("orders_refused", reason=self.refusal)
            # To trust fewer certificates does no harm.
            record = {"state": {"revoked": record.get("state", {}).get("revoked", [])}}
        self._path = path
        self._owner = owner
        self._lock = threading.Lock()
        self.state = NodeState(**record.get("state", {}))
        self._jobs = {job_id: Job(**job) for job_id, job in record.get("jobs", {}).items()}
        for job_id, job in self._jobs.items():
            if job.stage == CommandAck.ACCEPTED and job.expires < time.time():
                self._jobs[job_id] = replace(job, stage=CommandAck.CANCELLED)

    def learn(self, state: NodeState, *, from_orchestrator: bool) -> bool:
        """Takes a state unless it is older than the one held, and gives whether it did.

        Revocations count at any age, or a worker could put itself beyond them by naming a huge number.
        """
        with self._lock:
            kept = state if state.number >= self.state.number else self.state
            revoked = sorted({*self.state.revoked, *(state.revoked if from_orchestrator else ())})
            new = NodeState(number=kept.number, frozen=kept.frozen, freeze_reason=kept.freeze_reason, revoked=revoked)
            if new != self.state:
                self.state = new
                self._try_to_save()
            return kept is state

    def accept(self, verified: VerifiedMessage[RunCommand], envelope: bytes) -> CommandAck.Stage:
        """The stage that the job has reached. Raises `OSError` rather than take a job that it can't remember."""
        command, expires = verified.message, verified.header.expires
        proof = base64.b64encode(envelope).decode() if command.environment else ""
        asked = (command.noop, list(command.tags), list(command.skip_tags), command.environment, proof)
        with self._lock:
            known = self._jobs.get(command.job_id)
            job = known or Job(command.run_id or new_id(), expires, *asked)
            if known is None or expires > known.expires:
                self._save(self._jobs | {command.job_id: replace(job, expires=expires)})
            return job.stage

    def cancel(self, job_id: str, expires: float) -> CommandAck.Stage:
        """It is remembered even if the command itself has not come yet."""
        with self._lock:
            job = self._jobs.get(job_id, Job("", expires))
            if job.stage == CommandAck.ACCEPTED:
                self._jobs[job_id] = replace(job, stage=CommandAck.CANCELLED)
                self._try_to_save()
            return self._jobs[job_id].stage

    def next_run(self) -> Run | None:
        """The oldest waiting job, with all that ask the same."""
        with self._lock:
            waiting = {job_id: job for job_id, job in self._jobs.items() if job.stage == CommandAck.ACCEPTED}
        for first in waiting.values():
            return Run(first, [job_id for job_id, job in waiting.items() if job.merges_with(first)])
        return None

    def start(self, run: Run) -> Run | None:
        """The run without the jobs that were cancelled meanwhile, or None if all were. It will never be run again."""
        if not run.job_ids:
            return run
        with self._lock:
            left = [job_id for job_id in run.job_ids if self._jobs[job_id].stage == CommandAck.ACCEPTED]
            started = {
                job_id: replace(self._jobs[job_id], stage=CommandAck.STARTED, run_id=run.job.run_id) for job_id in left
            }
            self._save(self._jobs | started)
        return Run(run.job, left) if left else None

    def finish(self, job_ids: Sequence[str]) -> None:
        with self._lock:
            for job_id in job_ids:
                self._jobs[job_id] = replace(self._jobs[job_id], stage=CommandAck.FINISHED, envelope="")
            if job_ids:
                self._try_to_save()

    def interrupted(self) -> list[Run]:
        """The runs that had started when the agent last ended."""
        started = {job_id: job for job_id, job in self._jobs.items() if job.stage == CommandAck.STARTED}
        return [
            Run(job, [job_id for job_id, other in started.items() if other.run_id == run_id])
            for run_id, job in {job.run_id: job for job in started.values()}.items()
        ]

    def _try_to_save(self) -> None:
        try:
            self._save(self._jobs)
        except OSError as error:
            log.error("orders_not_saved", reason=str(error))

    def _save(self, jobs: dict[str, Job]) -> None:
        oldest = time.time() - REMEMBERED_SECONDS
        live = (CommandAck.ACCEPTED, CommandAck.STARTED)
        jobs = {job_id: job for job_id, job in jobs.items() if job.expires > oldest or job.stage in live}
        state = {name: getattr(self.state, name) for name in ("number", "frozen", "freeze_reason")}
        state["revoked"] = list(self.state.revoked)
        stored = {job_id: asdict(job) for job_id, job in jobs.items()}
        write_record(self._path, FORMAT, {**stamp(self._owner), "state": state, "jobs": stored})
        self._jobs = jobs
