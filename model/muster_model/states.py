"""The states of jobs, their nodes, nodes, plans, deploys, pushes and enrolments, and the steps that each may take.

A job is RUNNING until none of its nodes is open. A job's node is WAITING for its wave, SENT its command, RUNNING once
it acknowledges, and then takes the status of its report. A node that the job gave up on may still report, and then
shows what really happened.

A deploy with canaries or batches is CANARY or ROLLING, by the wave that is under way, and becomes DEPLOYED once its
changes are proven and its job is through. A HALTED one goes on when it is resumed, and becomes DEPLOYED when it is
forced. Any other deploy starts as DEPLOYED.

The values are stored, and appear in JSON replies and metric labels, so they never change.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Final, TypeVar


class JobState(StrEnum):
    """How a job is doing, or how it ended."""

    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    HALTED = "halted"
    CANCELLED = "cancelled"


class JobNodeStatus(StrEnum):
    """How far one node of a job has got."""

    WAITING = "waiting"
    SENT = "sent"
    RUNNING = "running"
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    FAILED = "failed"
    UNREACHABLE = "unreachable"
    SKIPPED = "skipped"


class RunbookState(StrEnum):
    """How a run of a runbook is doing, or how it ended."""

    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class NodeStatus(StrEnum):
    """What a node's last report said. `stale` is never stored: it is shown for a node that has stopped reporting."""

    NEW = "new"
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    FAILED = "failed"
    DISABLED = "disabled"
    STALE = "stale"


class PlanState(StrEnum):
    """How a plan is doing. It is worked out from the plan's times and error, and never stored."""

    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"


class DeployState(StrEnum):
    """How far a deploy's code has reached."""

    CANARY = "canary"
    ROLLING = "rolling"
    HALTED = "halted"
    DEPLOYED = "deployed"
    ROLLED_BACK = "rolled back"
    ABANDONED = "abandoned"


class PushState(StrEnum):
    """What came of a push to the control repo. `removed` is a deleted branch's, whose environment went with it."""

    WAITING = "waiting"
    RETRYING = "retrying"
    DEPLOYED = "deployed"
    REMOVED = "removed"
    REFUSED = "refused"
    SUPERSEDED = "superseded"


class ApprovalState(StrEnum):
    """Where a request for a second person's approval stands. One that is `approved` has yet to be carried out."""

    PENDING = "pending"
    APPROVED = "approved"
    DONE = "done"
    FAILED = "failed"
    REJECTED = "rejected"
    OUTDATED = "outdated"


class EnrolmentState(StrEnum):
    """Where a certificate request stands. An approved one leaves the list."""

    PENDING = "pending"
    REJECTED = "rejected"


JOB_NODE_IN_FLIGHT: Final = (JobNodeStatus.SENT, JobNodeStatus.RUNNING)
JOB_NODE_OPEN: Final = (JobNodeStatus.WAITING, *JOB_NODE_IN_FLIGHT)
JOB_NODE_SUCCEEDED: Final = (JobNodeStatus.UNCHANGED, JobNodeStatus.CHANGED)
DEPLOY_UNDER_WAY: Final = (DeployState.CANARY, DeployState.ROLLING)
DEPLOY_UNFINISHED: Final = (*DEPLOY_UNDER_WAY, DeployState.HALTED)

_JOB_NODE_REPORTED: Final = (*JOB_NODE_SUCCEEDED, JobNodeStatus.FAILED, JobNodeStatus.SKIPPED)
_NODE_REPORTED: Final = (NodeStatus.UNCHANGED, NodeStatus.CHANGED, NodeStatus.FAILED, NodeStatus.DISABLED)
_DEPLOY_WITHDRAWN: Final = (DeployState.ROLLED_BACK, DeployState.ABANDONED)

# By kind first, since members of two kinds are equal when their texts are.
NEXT: Final[Mapping[type[StrEnum], Mapping[StrEnum, Collection[StrEnum]]]] = {
    JobState: {
        JobState.RUNNING: (JobState.SUCCEEDED, JobState.FAILED, JobState.HALTED, JobState.CANCELLED),
    },
    JobNodeStatus: {
        JobNodeStatus.WAITING: (JobNodeStatus.SENT, JobNodeStatus.SKIPPED),
        JobNodeStatus.SENT: (JobNodeStatus.RUNNING, JobNodeStatus.UNREACHABLE, *_JOB_NODE_REPORTED),
        JobNodeStatus.RUNNING: (JobNodeStatus.RUNNING, *_JOB_NODE_REPORTED),
        JobNodeStatus.FAILED: _JOB_NODE_REPORTED,
        JobNodeStatus.UNREACHABLE: _JOB_NODE_REPORTED,
        JobNodeStatus.SKIPPED: _JOB_NODE_REPORTED,
    },
    RunbookState: {
        RunbookState.RUNNING: (RunbookState.SUCCEEDED, RunbookState.FAILED, RunbookState.CANCELLED),
    },
    NodeStatus: dict.fromkeys((NodeStatus.NEW, *_NODE_REPORTED), _NODE_REPORTED),
    PlanState: {
        PlanState.RUNNING: (PlanState.FINISHED, PlanState.FAILED),
    },
    DeployState: {
        DeployState.CANARY: (DeployState.ROLLING, DeployState.DEPLOYED, DeployState.HALTED, *_DEPLOY_WITHDRAWN),
        DeployState.ROLLING: (DeployState.CANARY, DeployState.DEPLOYED, DeployState.HALTED, *_DEPLOY_WITHDRAWN),
        DeployState.HALTED: (*DEPLOY_UNDER_WAY, DeployState.DEPLOYED, *_DEPLOY_WITHDRAWN),
        DeployState.DEPLOYED: (DeployState.ROLLED_BACK,),
    },
    PushState: dict.fromkeys((PushState.WAITING, PushState.RETRYING), frozenset(PushState) - {PushState.WAITING}),
    ApprovalState: {
        ApprovalState.PENDING: (ApprovalState.APPROVED, ApprovalState.REJECTED, ApprovalState.OUTDATED),
        ApprovalState.APPROVED: (
            ApprovalState.DONE,
            ApprovalState.FAILED,
            ApprovalState.REJECTED,
            ApprovalState.OUTDATED,
        ),
    },
    EnrolmentState: {
        EnrolmentState.PENDING: (EnrolmentState.REJECTED,),
    },
}
"""The states that may follow each. One that is absent is final."""

State = TypeVar("State", bound=StrEnum)


def predecessors(state: State) -> list[State]:
    """The states from which a step to this one is legal."""
    kind = type(state)
    return [earlier for earlier in kind if state in NEXT[kind].get(earlier, ())]
