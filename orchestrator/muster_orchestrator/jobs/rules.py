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


class Member(NamedTuple):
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
    members: Sequence[Member]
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


def waves(names: Sequence[str], options: Options) -> list[Member]:
    """The first names are the canaries, in wave 0. Batches are waves from 1."""
    size = len(names)
    if options.batch is not None:
        share = options.batch.endswith("%")
        size = math.floor(len(names) * float(options.batch[:-1]) / 100) if share else int(options.batch)
    return [
        Member(name, 0 if index < options.canary else 1 + (index - options.canary) // max(size, 1))
        for index, name in enumerate(names)
    ]


def advance(job: Job, now: float, heard_until: float) -> list[Action]:
    """`heard_until` is the time up to which the nodes' messages have been read: silence counts only that far."""
    actions = [action for member in job.members if (action := _watch(member, job, now, heard_until))]
    if any(isinstance(action, End) for action in actions):
        return actions
    if job.stop is None and (reason := _reason_to_halt(job)):
        return [Halt(reason)]
    waiting = [member for member in job.members if member.status == "waiting"]
    if job.stop is not None and waiting:
        return [End(member.name, "skipped", f"The job was {job.stop}") for member in waiting]
    if any(member.status in OPEN and member.status != "waiting" for member in job.members):
        return actions
    if not waiting:
        return [Finish(job.stop or ("succeeded" if all(m.status in GOOD for m in job.members) else "failed"))]
    finished = [member.finished_at for member in job.members if member.status not in OPEN]
    if finished and now < max(finished) + job.options.pause:
        return []
    wave = min(member.wave for member in waiting)
    return [Start(wave, tuple(member.name for member in waiting if member.wave == wave))]


def _watch(member: Member, job: Job, now: float, heard_until: float) -> Action | None:
    options = job.options
    if member.pull_only:
        return _await_pull(member, job, heard_until)
    if member.status == "sent":
        if heard_until > member.started_at + options.wait:
            return End(member.name, "unreachable", f"No answer within {options.wait:g} s")
        if job.stop == "cancelled":
            # The last command may still be taken, so its fate is known only once that has expired.
            expired = heard_until > member.sent_at + PROBE_SECONDS
            return End(member.name, "skipped", "The job was cancelled") if expired else None
        # The longer a node is away, the less often it is called.
        interval = min(max(RESEND_SECONDS, (now - member.started_at) / 4), PROBE_SECONDS / 2)
        # Its answer may be among those not yet read, and asking again would only add to them.
        due = member.sent_at + interval <= heard_until and now < member.started_at + options.wait
        return Resend(member.name) if due else None
    if member.status == "running":
        if heard_until > member.started_at + options.timeout:
            return End(member.name, "failed", f"No report within {options.timeout:g} s")
        if heard_until > member.heard_at + max(SILENCE_SECONDS, options.wait):
            return End(member.name, "failed", "The node fell silent during its run")
        # An agent acknowledges a repeat without running it, which shows that it is alive.
        if heard_until >= max(member.sent_at, member.heard_at) + PROBE_SECONDS:
            return Resend(member.name)
    return None


def _await_pull(member: Member, job: Job, heard_until: float) -> End | None:
    options = job.options
    if member.status == "sent":
        if options.noop or options.tags or options.skip_tags or options.environment:
            return End(member.name, "skipped", "Pull-only: Puppet's agent can't be given noop, tags or an environment")
        if job.stop == "cancelled":
            return End(member.name, "skipped", "The job was cancelled")
        if heard_until > member.started_at + options.wait:
            reason = f"Pull-only: Puppet's agent began no run within {options.wait:g} s, which --wait sets"
            return End(member.name, "skipped", reason)
    if member.status == "running" and heard_until > member.started_at + options.timeout:
        return End(member.name, "failed", f"No report within {options.timeout:g} s")
    return None


def _reason_to_halt(job: Job) -> str | None:
    for member in job.members:
        if member.wave == 0 and member.status not in OPEN + GOOD:
            return f"The canary {member.name} {'failed' if member.status == 'failed' else f'was {member.status}'}"
    canaries = [member for member in job.members if member.wave == 0]
    others_wait = any(member.wave > 0 and member.status == "waiting" for member in job.members)
    if canaries and others_wait and not job.options.noop and all(member.noop for member in canaries):
        return "The canaries applied nothing, being frozen or set to noop, so they prove nothing"
    failures = sum(member.status == "failed" for member in job.members)
    limit = job.options.max_failures
    if limit is not None and failures > limit:
        return f"{failures} failed, and the limit is {limit}"
    return None
