"""The rules that pace a job, as pure functions from its state to what should happen next.

A job's nodes are split into waves, with the canaries in wave 0. `advance` looks at them all and gives the next moves,
in this order of precedence: end the nodes that have timed out; halt if a canary or too many nodes have failed; skip the
waiting nodes of a job that has stopped; resend commands while a wave is in flight; finish, or start the next wave.
The driver carries the moves out, and asks again. When to halt and who goes next is up to the job's `Pace`: fixed
waves, or for a rollout the rules in `proof`.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol

from muster_model.states import JOB_NODE_IN_FLIGHT, JOB_NODE_OPEN, JOB_NODE_SUCCEEDED, JobNodeStatus, JobState

RESEND_SECONDS: Final = 3.0
PROBE_SECONDS: Final = 30.0
SILENCE_SECONDS: Final = 120.0
RESULT_SECONDS: Final = 15.0
"""An agent ends an action at the timeout, and has this much longer to say what it had printed."""


@dataclass(frozen=True)
class Options:
    """What a job's runs do, and how they are paced."""

    noop: bool = False
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()
    environment: str | None = None
    batch: str | None = None
    """A number of nodes, or a share of the target such as `10%`."""
    canary: int = 0
    pause: float = 0.0
    max_failures: int | None = None
    timeout: float = 1800.0
    """How long one node may take, from its acknowledgement to its report."""
    wait: float = 10.0
    """How long a node may take to acknowledge its command."""
    not_after: float | None = None
    """The end of its window. Nodes that have begun by then finish."""

    def is_closed(self, moment: float) -> bool:
        return self.not_after is not None and moment > self.not_after


class JobNode(NamedTuple):
    """A node's part in a job."""

    name: str
    wave: int
    status: JobNodeStatus = JobNodeStatus.WAITING
    started_at: float = 0.0
    sent_at: float = 0.0
    heard_at: float = 0.0
    finished_at: float = 0.0
    noop: bool = False
    """It ran, but applied nothing."""
    pull_only: bool = False
    """It runs Puppet's agent, so the job can only wait for its next run."""
    pending: int = 0


@dataclass(frozen=True)
class Start:
    """Send a wave's nodes their commands."""

    wave: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Resend:
    """Send a node its command again."""

    name: str


@dataclass(frozen=True)
class End:
    """Give up on a node."""

    name: str
    status: JobNodeStatus
    error: str


@dataclass(frozen=True)
class Halt:
    """Start no more nodes."""

    reason: str


@dataclass(frozen=True)
class Finish:
    """End the job."""

    state: JobState


Move = Start | Resend | End | Halt | Finish


class Pace(Protocol):
    """Decides when a job halts, and what follows a wave."""

    def reason_to_halt(self, job: "Job") -> str | None: ...

    def next_step(self, job: "Job") -> Start | Halt | Finish:
        """For a job that has not stopped, and has no node in flight."""


@dataclass(frozen=True)
class FixedWaves:
    """The pace of a job whose waves were set when it was made."""

    delivers_code: bool = False
    """It succeeds if its nodes have a deploy's code. A pull-only node will fetch that by itself."""

    def reason_to_halt(self, job: "Job") -> str | None:
        canaries = [node for node in job.nodes if node.wave == 0]
        for node in canaries:
            if node.status not in JOB_NODE_OPEN + JOB_NODE_SUCCEEDED:
                fate = "failed" if node.status == JobNodeStatus.FAILED else f"was {node.status}"
                return f"The canary {node.name} {fate}"
        others_wait = any(node.wave > 0 and node.status == JobNodeStatus.WAITING for node in job.nodes)
        if canaries and others_wait and not job.options.noop and all(node.noop for node in canaries):
            return "The canaries applied nothing, being frozen or set to noop, so they prove nothing"
        return too_many_failures(job, sum(node.status == JobNodeStatus.FAILED for node in job.nodes))

    def next_step(self, job: "Job") -> Start | Finish:
        waiting = [node for node in job.nodes if node.status == JobNodeStatus.WAITING]
        if not waiting:
            return Finish(JobState.SUCCEEDED if all(map(self._has_succeeded, job.nodes)) else JobState.FAILED)
        wave = min(node.wave for node in waiting)
        names = [node.name for node in waiting if node.wave == wave]
        if wave == 0 and job.options.canary:
            names = sorted(names)[: job.options.canary]
        return Start(wave, tuple(names))

    def _has_succeeded(self, node: JobNode) -> bool:
        if not self.delivers_code:
            return node.status in JOB_NODE_SUCCEEDED
        if node.status == JobNodeStatus.SKIPPED:
            return node.pull_only
        return node.status in JOB_NODE_SUCCEEDED and not (node.noop and node.pending)


@dataclass(frozen=True)
class Job:
    """All that the rules need to know of a job."""

    options: Options
    nodes: Sequence[JobNode]
    stop: JobState | None = None
    """`halted` or `cancelled`, once no more nodes may start."""
    pace: Pace = FixedWaves()
    acts: bool = False
    """Its nodes carry out a task, a command or a script, and not a run."""
    restarts_nodes: bool = False


def batch_size(total: int, options: Options) -> int:
    if options.batch is None:
        return max(total, 1)
    if options.batch.endswith("%"):
        return max(math.floor(total * float(options.batch[:-1]) / 100), 1)
    return int(options.batch)


def waves(names: Sequence[str], options: Options, later: Collection[str] = ()) -> list[JobNode]:
    """The first names are the canaries, in wave 0. Batches are waves from 1, with the `later` names last."""
    size = batch_size(len(names), options)
    others = names[options.canary :]
    batches: list[list[str]] = []
    for stage in ([name for name in others if name not in later], [name for name in others if name in later]):
        batches += [stage[start : start + size] for start in range(0, len(stage), size)]
    return [JobNode(name, wave) for wave, batch in enumerate([names[: options.canary], *batches]) for name in batch]


def too_many_failures(job: Job, failures: int) -> str | None:
    limit = job.options.max_failures
    return f"{failures} failed, and the limit is {limit}" if limit is not None and failures > limit else None


def advance(job: Job, now: float, heard_until: float) -> list[Move]:
    """`heard_until` is the time up to which the nodes' messages have been read: silence counts only that far."""
    moves = [move for node in job.nodes if (move := _check_timeouts(node, job, now, heard_until))]
    if any(isinstance(move, End) for move in moves):
        return moves
    if job.stop is None and (reason := job.pace.reason_to_halt(job)):
        return [Halt(reason)]
    waiting = [node for node in job.nodes if node.status == JobNodeStatus.WAITING]
    if job.stop is None and waiting and job.options.is_closed(now):
        return [Halt("Its window closed")]
    if job.stop is not None and waiting:
        return [End(node.name, JobNodeStatus.SKIPPED, f"The job was {job.stop}") for node in waiting]
    if any(node.status in JOB_NODE_IN_FLIGHT for node in job.nodes):
        return moves
    if job.stop is not None:
        return [Finish(job.stop)]
    finished = [node.finished_at for node in job.nodes if node.status not in JOB_NODE_OPEN]
    if waiting and finished and now < max(finished) + job.options.pause:
        return []
    return [job.pace.next_step(job)]


def _check_timeouts(node: JobNode, job: Job, now: float, heard_until: float) -> Move | None:
    options = job.options
    if job.acts and node.status == JobNodeStatus.RUNNING:
        return _await_result(node, job, heard_until)
    if node.pull_only:
        return _await_pull(node, job, heard_until)
    if node.status == JobNodeStatus.SENT:
        if heard_until > node.started_at + options.wait:
            return End(node.name, JobNodeStatus.UNREACHABLE, f"No answer within {options.wait:g} s")
        if options.is_closed(heard_until):
            return End(node.name, JobNodeStatus.SKIPPED, "The job's window closed")
        if job.stop == JobState.CANCELLED:
            # The last command may still be taken, so its fate is known only once that has expired.
            # An action is held back when its node asks for it.
            expired = job.acts or heard_until > node.sent_at + PROBE_SECONDS
            return End(node.name, JobNodeStatus.SKIPPED, "The job was cancelled") if expired else None
        # The longer a node is away, the less often it is called.
        interval = min(max(RESEND_SECONDS, (now - node.started_at) / 4), PROBE_SECONDS / 2)
        # Its answer may be among those not yet read, and asking again would only add to them.
        due = node.sent_at + interval <= heard_until and now < node.started_at + options.wait
        return Resend(node.name) if due else None
    if node.status == JobNodeStatus.RUNNING:
        if heard_until > node.started_at + options.timeout:
            return End(node.name, JobNodeStatus.FAILED, f"No report within {options.timeout:g} s")
        if heard_until > node.heard_at + max(SILENCE_SECONDS, options.wait):
            return End(node.name, JobNodeStatus.FAILED, "The node fell silent during its run")
        # An agent acknowledges a repeat without running it, which shows that it is alive.
        # A large job's nodes wait long for their catalogs, and are given a long `wait`, so they are called less often.
        if heard_until >= max(node.sent_at, node.heard_at) + max(PROBE_SECONDS, options.wait / 4):
            return Resend(node.name)
    return None


def _await_result(node: JobNode, job: Job, heard_until: float) -> End | Resend | None:
    """A command that is sent again shows whether the agent is alive, and carries a cancel to it."""
    options, is_cancelled = job.options, job.stop == JobState.CANCELLED
    if heard_until > node.started_at + options.timeout + RESULT_SECONDS:
        return End(node.name, JobNodeStatus.FAILED, f"No result within {options.timeout:g} s")
    may_be_silent = job.restarts_nodes and not is_cancelled
    if not may_be_silent and heard_until > node.heard_at + max(SILENCE_SECONDS, options.wait):
        return End(node.name, JobNodeStatus.FAILED, "The node fell silent, and may have done some or all of it")
    due = node.sent_at + RESEND_SECONDS if is_cancelled else max(node.sent_at, node.heard_at) + PROBE_SECONDS
    return Resend(node.name) if heard_until >= due else None


def _await_pull(node: JobNode, job: Job, heard_until: float) -> End | None:
    options = job.options
    if node.status == JobNodeStatus.SENT:
        if options.noop or options.tags or options.skip_tags or options.environment:
            return End(
                node.name,
                JobNodeStatus.SKIPPED,
                "Pull-only: Puppet's agent can't be given noop, tags or an environment",
            )
        if job.stop == JobState.CANCELLED:
            return End(node.name, JobNodeStatus.SKIPPED, "The job was cancelled")
        if heard_until > node.started_at + options.wait:
            reason = f"Pull-only: Puppet's agent began no run within {options.wait:g} s, which --wait sets"
            return End(node.name, JobNodeStatus.SKIPPED, reason)
    if node.status == JobNodeStatus.RUNNING and heard_until > node.started_at + options.timeout:
        return End(node.name, JobNodeStatus.FAILED, f"No report within {options.timeout:g} s")
    return None
