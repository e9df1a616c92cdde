"""The rules that pace a job, as pure functions from its state to what should happen next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

OPEN: Final = ("waiting", "sent", "running")
GOOD: Final = ("unchanged", "changed")
RESEND_SECONDS: Final = 3.0
PROBE_SECONDS: Final = 30.0
SILENCE_SECONDS: Final = 120.0


@dataclass(frozen=True)
class Options:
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
    status: str = "waiting"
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
    options: Options
    nodes: Sequence[JobNode]
    stop: str | None = None
    """`halted` or `cancelled`, once no more nodes may start."""


@dataclass(frozen=True)
class Start:
    wave: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Resend:
    name: str


@dataclass(frozen=True)
class End:
    name: str
    status: str
    error: str


@dataclass(frozen=True)
class Halt:
    reason: str


@dataclass(frozen=True)
class Finish:
    state: str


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
    actions = [action for node in job.nodes if (action := _watch(node, job, now, heard_until))]
    if any(isinstance(action, End) for action in actions):
        return actions
    if job.stop is None and (reason := _reason_to_halt(job)):
        return [Halt(reason)]
    waiting = [node for node in job.nodes if node.status == "waiting"]
    if job.stop is not None and waiting:
        return [End(node.name, "skipped", f"The job was {job.stop}") for node in waiting]
    if any(node.status in OPEN and node.status != "waiting" for node in job.nodes):
        return actions
    if not waiting:
        return [Finish(job.stop or ("succeeded" if all(m.status in GOOD for m in job.nodes) else "failed"))]
    finished = [node.finished_at for node in job.nodes if node.status not in OPEN]
    if finished and now < max(finished) + job.options.pause:
        return []
    wave = min(node.wave for node in waiting)
    return [Start(wave, tuple(node.name for node in waiting if node.wave == wave))]


def _watch(node: JobNode, job: Job, now: float, heard_until: float) -> Action | None:
    options = job.options
    if node.pull_only:
        return _await_pull(node, job, heard_until)
    if node.status == "sent":
        if heard_until > node.started_at + options.wait:
            return End(node.name, "unreachable", f"No answer within {options.wait:g} s")
        if job.stop == "cancelled":
            # The last command may still be taken, so its fate is known only once that has expired.
            expired = heard_until > node.sent_at + PROBE_SECONDS
            return End(node.name, "skipped", "The job was cancelled") if expired else None
        # The longer a node is away, the less often it is called.
        interval = min(max(RESEND_SECONDS, (now - node.started_at) / 4), PROBE_SECONDS / 2)
        # Its answer may be among those not yet read, and asking again would only add to them.
        due = node.sent_at + interval <= heard_until and now < node.started_at + options.wait
        return Resend(node.name) if due else None
    if node.status == "running":
        if heard_until > node.started_at + options.timeout:
            return End(node.name, "failed", f"No report within {options.timeout:g} s")
        if heard_until > node.heard_at + max(SILENCE_SECONDS, options.wait):
            return End(node.name, "failed", "The node fell silent during its run")
        # An agent acknowledges a repeat without running it, which shows that it is alive.
        if heard_until >= max(node.sent_at, node.heard_at) + PROBE_SECONDS:
            return Resend(node.name)
    return None


def _await_pull(node: JobNode, job: Job, heard_until: float) -> End | None:
    options = job.options
    if node.status == "sent":
        if options.noop or options.tags or options.skip_tags or options.environment:
            return End(node.name, "skipped", "Pull-only: Puppet's agent can't be given noop, tags or an environment")
        if job.stop == "cancelled":
            return End(node.name, "skipped", "The job was cancelled")
        if heard_until > node.started_at + options.wait:
            reason = f"Pull-only: Puppet's agent began no run within {options.wait:g} s, which --wait sets"
            return End(node.name, "skipped", reason)
    if node.status == "running" and heard_until > node.started_at + options.timeout:
        return End(node.name, "failed", f"No report within {options.timeout:g} s")
    return None


def _reason_to_halt(job: Job) -> str | None:
    for node in job.nodes:
        if node.wave == 0 and node.status not in OPEN + GOOD:
            return f"The canary {node.name} {'failed' if node.status == 'failed' else f'was {node.status}'}"
    canaries = [node for node in job.nodes if node.wave == 0]
    others_wait = any(node.wave > 0 and node.status == "waiting" for node in job.nodes)
    if canaries and others_wait and not job.options.noop and all(node.noop for node in canaries):
        return "The canaries applied nothing, being frozen or set to noop, so they prove nothing"
    failures = sum(node.status == "failed" for node in job.nodes)
    limit = job.options.max_failures
    if limit is not None and failures > limit:
        return f"{failures} failed, and the limit is {limit}"
    return None
