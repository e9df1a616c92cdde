"""The rules that pace a job, as pure functions from its state to what should happen next.

A job's nodes are split into waves, with the canaries in wave 0. `advance` looks at them all and gives the next actions,
in this order of precedence: end the nodes that have timed out; halt if a canary or too many nodes have failed; skip the
waiting nodes of a job that has stopped; resend commands while a wave is in flight; finish, or start the next wave.
The driver carries the actions out, and asks again.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

from muster_model.states import JOB_NODE_IN_FLIGHT, JOB_NODE_OPEN, JOB_NODE_SUCCEEDED, JobNodeStatus, JobState

RESEND_SECONDS: Final = 3.0
PROBE_SECONDS: Final = 30.0
SILENCE_SECONDS: Final = 120.0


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


@dataclass(frozen=True)
class Job:
    """All that the rules need to know of a job."""

    options: Options
    nodes: Sequence[JobNode]
    stop: JobState | None = None
    """`halted` or `cancelled`, once no more nodes may start."""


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


Action = Start | Resend | End | Halt | Finish


def waves(names: Sequence[str], options: Options) -> list[JobNode]:
    """The first names are the canaries, in wave 0. Batches are waves from 1."""
    size = len(names)
    if options.batch is not None:
        share = options.batch.endswith("%")
        size = math.floor(len(names) * float(options.batch[:-1]) / 100) if share else int(options.batch)
    return [
        JobNode(name, 0 if index < options.canary else 1 + (index - options.canary) // max(size, 1))
        for index, name in enumerate(names)
    ]


def advance(job: Job, now: float, heard_until: float) -> list[Action]:
    """`heard_until` is the time up to which the nodes' messages have been read: silence counts only that far."""
    actions = [action for node in job.nodes if (action := _check_timeouts(node, job, now, heard_until))]
    if any(isinstance(action, End) for action in actions):
        return actions
    if job.stop is None and (reason := _reason_to_halt(job)):
        return [Halt(reason)]
    waiting = [node for node in job.nodes if node.status == JobNodeStatus.WAITING]
    if job.stop is not None and waiting:
        return [End(node.name, JobNodeStatus.SKIPPED, f"The job was {job.stop}") for node in waiting]
    if any(node.status in JOB_NODE_IN_FLIGHT for node in job.nodes):
        return actions
    if not waiting:
        return [Finish(_final_state(job))]
    finished = [node.finished_at for node in job.nodes if node.status not in JOB_NODE_OPEN]
    if finished and now < max(finished) + job.options.pause:
        return []
    wave = min(node.wave for node in waiting)
    return [Start(wave, tuple(node.name for node in waiting if node.wave == wave))]


def _final_state(job: Job) -> JobState:
    if job.stop is not None:
        return job.stop
    return JobState.SUCCEEDED if all(node.status in JOB_NODE_SUCCEEDED for node in job.nodes) else JobState.FAILED


def _check_timeouts(node: JobNode, job: Job, now: float, heard_until: float) -> Action | None:
    options = job.options
    if node.pull_only:
        return _await_pull(node, job, heard_until)
    if node.status == JobNodeStatus.SENT:
        if heard_until > node.started_at + options.wait:
            return End(node.name, JobNodeStatus.UNREACHABLE, f"No answer within {options.wait:g} s")
        if job.stop == JobState.CANCELLED:
            # The last command may still be taken, so its fate is known only once that has expired.
            expired = heard_until > node.sent_at + PROBE_SECONDS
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
        if heard_until >= max(node.sent_at, node.heard_at) + PROBE_SECONDS:
            return Resend(node.name)
    return None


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


def _reason_to_halt(job: Job) -> str | None:
    for node in job.nodes:
        if node.wave == 0 and node.status not in JOB_NODE_OPEN + JOB_NODE_SUCCEEDED:
            fate = "failed" if node.status == JobNodeStatus.FAILED else f"was {node.status}"
            return f"The canary {node.name} {fate}"
    canaries = [node for node in job.nodes if node.wave == 0]
    others_wait = any(node.wave > 0 and node.status == JobNodeStatus.WAITING for node in job.nodes)
    if canaries and others_wait and not job.options.noop and all(node.noop for node in canaries):
        return "The canaries applied nothing, being frozen or set to noop, so they prove nothing"
    failures = sum(node.status == JobNodeStatus.FAILED for node in job.nodes)
    limit = job.options.max_failures
    if limit is not None and failures > limit:
        return f"{failures} failed, and the limit is {limit}"
    return None
