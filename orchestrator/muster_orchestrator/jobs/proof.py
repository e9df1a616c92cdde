"""The rules of a rollout: who goes next, and whether the new code has been proven. They are pure, like `rules`.

Each node has a `Part`: the distinct changes that it is to get, by number. A change is proven once a node that lacked it
has applied it, in full and without failure. Canaries are chosen as the rollout goes, a few at a time, to cover what is
still unproven, so one that turns out to be offline or set to noop is simply followed by another. Only then do batches
start. Nodes that collect or query what others change are in a later stage than those, with canaries of their own.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import Struct

from muster_model.report import RunReport
from muster_model.states import JOB_NODE_OPEN, JOB_NODE_SUCCEEDED, JobNodeStatus, JobState
from muster_model.wording import counted, some_names
from muster_orchestrator.jobs.rules import Finish, Halt, Job, JobNode, Start, batch_size, too_many_failures


class Part(Struct, frozen=True, omit_defaults=True):
    """What a rollout brings to one node."""

    changes: frozenset[int] = frozenset()
    stage: int = 0
    feeds: bool = False
    """Other nodes collect or query what changes in its catalog."""
    follows: bool = False
    """Some of its changes come from other nodes, so its run shows them only after one of those has run."""
    can_prove: bool = True
    """False if it may have some of its changes already."""
    insists: bool = False
    """It is a canary by name, or failed on this code's forerunner. No other node can stand in for it."""


class Evidence(Struct, frozen=True, omit_defaults=True):
    """The resources by which a node's report shows whether it really applied its changes."""

    must_change: tuple[str, ...] = ()
    must_not_skip: tuple[str, ...] = ()
    must_refresh: tuple[str, ...] = ()
    """Their refresh failed on unproven code, and the new code leaves them as they were."""

    def shows_change(self, report: RunReport) -> bool:
        changed = {outcome.ref for outcome in report.resources if outcome.status == "changed"}
        return changed.issuperset(self.must_change)

    def doubt(self, report: RunReport) -> str | None:
        """Why a run that succeeded must not let the rollout go on."""
        skipped = {outcome.ref for outcome in report.resources if outcome.status == "skipped"}
        refreshed = {outcome.ref for outcome in report.resources if outcome.refreshed}
        if missed := sorted(skipped.intersection(self.must_not_skip)):
            return f"skipped {some_names(missed)}, which the new code changes"
        if owed := sorted(set(self.must_refresh) - refreshed):
            return f"has not retried its failed refresh of {some_names(owed)}"
        return None


class Member(NamedTuple):
    """A node's part in a rollout, with how the node stands."""

    part: Part
    frozen: bool = False
    unwell: bool = False
    """It is failing, silent or set to noop, or has never run."""
    proved: bool = False
    """Its report shows that it made its changes."""
    doubt: str | None = None
    relapsed: bool = False
    """Another run of the new code has failed on it, such as its timer's."""


@dataclass(frozen=True)
class Proving:
    """The pace of a rollout."""

    members: Mapping[str, Member]

    def reason_to_halt(self, job: Job) -> str | None:
        for node in job.nodes:
            if node.wave == 0 and (fate := self._fate_of_canary(node)):
                return f"The canary {node.name} {fate}"
        failed = (node.status == JobNodeStatus.FAILED or self.members[node.name].relapsed for node in job.nodes)
        return too_many_failures(job, sum(failed))

    def next_step(self, job: Job) -> Start | Halt | Finish:
        waiting = [node for node in job.nodes if node.status == JobNodeStatus.WAITING]
        if not waiting:
            unproven = self._unproven(job, job.nodes)
            return self._halt(job, unproven) if unproven else Finish(JobState.SUCCEEDED)
        stage = min(self._part(node).stage for node in waiting)
        ready = sorted((node for node in waiting if self._part(node).stage == stage), key=lambda node: node.name)
        size = batch_size(len(job.nodes), job.options)
        if leading := [node.name for node in ready if node.wave == 0]:
            return Start(0, tuple(leading[: job.options.canary or size]))
        if job.options.canary:
            unproven = self._unproven(job, [node for node in job.nodes if self._part(node).stage <= stage])
            if canaries := self._choose_canaries(job, ready, unproven):
                return Start(0, canaries)
            if unproven:
                return self._halt(job, unproven)
        wave = 1 + max(node.wave for node in job.nodes)
        return Start(wave, tuple(node.name for node in ready[:size]))

    def proven(self, job: Job) -> set[int]:
        fed = [node for node in job.nodes if self._part(node).feeds and self.has_applied(node)]
        first_fed = min((node.finished_at for node in fed), default=None)
        proven: set[int] = set()
        for node in job.nodes:
            part = self._part(node)
            in_turn = not part.follows or (first_fed is not None and first_fed <= node.started_at)
            if self.has_applied(node) and self.members[node.name].proved and part.can_prove and in_turn:
                proven |= part.changes
        return proven

    def followers(self) -> set[str]:
        return {name for name, member in self.members.items() if member.part.stage}

    def has_applied(self, node: JobNode) -> bool:
        member = self.members[node.name]
        return node.status in JOB_NODE_SUCCEEDED and not (node.noop or member.doubt or member.relapsed)

    def _part(self, node: JobNode) -> Part:
        return self.members[node.name].part

    def _fate_of_canary(self, node: JobNode) -> str | None:
        member = self.members[node.name]
        if node.status == JobNodeStatus.FAILED or member.relapsed:
            return "failed"
        if member.doubt:
            return member.doubt
        if node.status in JOB_NODE_OPEN or not member.part.insists:
            return None
        if node.status not in JOB_NODE_SUCCEEDED:
            return f"was {node.status}"
        return "applied nothing, being frozen or set to noop" if node.noop else None

    def _unproven(self, job: Job, nodes: Sequence[JobNode]) -> set[int]:
        """The changes that some of these nodes still lack, and that no node has proven."""
        lacking = [node for node in nodes if not self.has_applied(node)]
        holders = Counter(change for node in job.nodes for change in self._part(node).changes)
        needed: set[int] = set()
        for node in lacking:
            # A pull-only node can't be made to run, and is its own canary for a change that no other node gets.
            is_excused = node.pull_only and node.status != JobNodeStatus.FAILED
            needed.update(change for change in self._part(node).changes if not is_excused or holders[change] > 1)
        return needed - self.proven(job)

    def _choose_canaries(self, job: Job, ready: Sequence[JobNode], unproven: set[int]) -> tuple[str, ...]:
        """As few as cover the unproven changes, but enough for the rollout to have had as many as were asked for."""
        able = [node for node in ready if not self.members[node.name].frozen]
        if any(node.pull_only and node.wave == 0 and node.status == JobNodeStatus.SKIPPED for node in job.nodes):
            # One has not come within the job's `wait`, and the others are no likelier to.
            able = [node for node in able if not node.pull_only]
        tried = sum(node.wave == 0 and self.has_applied(node) for node in job.nodes)
        chosen: list[str] = []
        left = set(unproven)
        while len(chosen) < job.options.canary:
            useful = [node for node in able if self._part(node).changes & left]
            if not useful and tried + len(chosen) < job.options.canary and (chosen or not unproven):
                useful = [node for node in able if not node.pull_only]
            if not useful:
                break
            best = min(useful, key=lambda node: self._rank(node, left))
            chosen.append(best.name)
            able.remove(best)
            left -= self._part(best).changes
        return tuple(chosen)

    def _rank(self, node: JobNode, unproven: set[int]) -> tuple[bool, bool, bool, int, bool, str]:
        member = self.members[node.name]
        changes = member.part.changes
        covered = len(changes & unproven)
        return node.pull_only, not member.part.can_prove, member.unwell, -covered, not changes, node.name

    def _halt(self, job: Job, unproven: set[int]) -> Halt:
        lacking = (node for node in job.nodes if self._part(node).changes & unproven and not self.has_applied(node))
        holders = sorted(f"{node.name} ({self._hindrance(node)})" for node in lacking)
        return Halt(f"No node has proven {counted(len(unproven), 'change')}, meant for {some_names(holders)}")

    def _hindrance(self, node: JobNode) -> str:
        if self.members[node.name].frozen:
            return "frozen"
        if node.pull_only:
            return "pull-only"
        return "noop" if node.noop else str(node.status)
