"""The types of rows, as the store gives them. Each leaves out the columns that its readers must not see or don't need.

Many are also replies of the API, so their keys stay as they are, and their docstrings appear in its OpenAPI document.
"""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from muster_model.states import (
    ApprovalState,
    DeployState,
    EnrolmentState,
    JobState,
    NodeStatus,
    PushState,
    RunbookState,
)

JsonNumber = int | float
"""A number from a JSON column, which a reply repeats in the form that it was stored in."""


class CertificateRow(TypedDict):
    """A certificate that the CA has issued or adopted."""

    serial: str
    name: str
    role: str
    pem: str
    key_fingerprint: str
    issued_at: float
    expires_at: float
    revoked_at: float | None
    from_puppet: bool


class BrokerUserRow(TypedDict):
    """A user that the broker should have, or should drop."""

    name: str
    role: str
    wanted: bool
    queue_secret: str | None
    suspended_until: float | None


class EnrolmentSummary(TypedDict):
    """A certificate request, as an operator is shown it."""

    name: str
    key_fingerprint: str
    extensions: dict[str, str]
    requested_at: float


class EnrolmentRow(EnrolmentSummary):
    """A certificate request that was neither signed nor refused at once."""

    public_key: str
    state: EnrolmentState
    from_puppet: bool


class TokenSummary(TypedDict):
    """An API token or a join token, without its secret."""

    id: str
    kind: Literal["api", "join"]
    name: str
    role: str
    uses_left: int | None
    created_by: str
    created_at: float
    expires_at: float | None
    may_act: bool


class TokenRow(TokenSummary):
    """A token, with the digest by which its secret is checked."""

    secret_digest: str
    makers: list[str] | None


class ProtectionRow(TypedDict):
    """A protected environment, and who made it so."""

    environment: str
    actor: str
    at: float


class ApprovalSummary(TypedDict):
    """A change that `actor` asked for. `plan` shows what it would do, and `outcome` says what came of it."""

    id: int
    kind: Literal["deploy", "push", "rollback", "force", "groups", "pin", "unpin", "unprotect"]
    environment: str
    version: str
    summary: str
    plan: int | None
    state: ApprovalState
    actor: str
    at: float
    approvers: list[str]
    outcome: str | None


class ApprovalRow(ApprovalSummary):
    """A request for approval, with what it takes to carry it out. A push has no `token`."""

    token: str
    people: list[str]
    sealed: bytes


class AuditRow(TypedDict):
    """One entry of the audit log. The keys of `detail` depend on the action."""

    id: int
    at: float
    actor: str
    action: str
    subject: str
    detail: dict[str, Any]


class NodeSummary(TypedDict):
    """A node, with what its runs have left on it.

    `branch` is another environment whose code it has applied, and `partial` says that it has applied only a part of a
    catalog, both since its last full run. `unrefreshed` has the resources whose last refresh failed. `release` is
    that of its agent, such as `0.1.0` or `Puppet 8.10.0`.
    """

    name: str
    extensions: dict[str, str]
    enrolled_at: float
    expired: bool
    pull_only: bool
    seen_at: float
    environment: str | None
    version: str | None
    error: str | None
    report: int | None
    reported_at: float | None
    cached: bool
    changed: int
    drift: int
    flapping: int
    pending: int
    branch: str | None
    partial: bool
    unrefreshed: list[str]
    release: str | None


class NodeRow(NodeSummary):
    """All that is stored of a node."""

    status: NodeStatus
    retired_at: float | None
    converged_version: str | None
    applied: str | None


class FreezeRow(TypedDict):
    """A freeze of one node, or with the node `*` of the whole fleet."""

    node: str
    reason: str
    actor: str
    at: float


class BranchPinRow(TypedDict):
    """A node's pin to an environment, with no end where `until` is null. `home` is the one that it was in before."""

    node: str
    environment: str
    home: str
    until: float | None
    reason: str
    actor: str
    at: float


class StoredReads(TypedDict):
    """What a catalog read, apart from files."""

    facts: list[list[str]]
    exports: list[str]
    queries: list[str]
    uncacheable: list[str]
    probes: NotRequired[list[str]]


class CatalogRow(TypedDict):
    """What is known of a node's last catalog without opening it."""

    node: str
    environment: str
    version: str
    digest: str
    compiled_at: float
    checked_at: float
    current: bool
    why: str
    file_reads: str
    reads: StoredReads
    exports_held: bool


class ReportFields(TypedDict):
    """What is kept of a report in the clear."""

    node: str
    run: str
    at: float
    received_at: float
    seconds: float
    environment: str
    version: str
    status: str
    catalog: str
    release: str
    noop: bool
    changed: int
    drift: int
    flapping: int
    pending: int
    failed: int
    error: str | None


class FailedResource(TypedDict):
    """A resource that failed, in one line, with its place in the code."""

    text: str
    place: str


class NewReportRow(ReportFields):
    """A report that has yet to be given its id."""

    sealed: bytes
    failures: list[FailedResource]


class ReportSummary(ReportFields):
    """A run's report, without its resources and logs."""

    id: int


class RunbookOptions(TypedDict):
    """What holds for each step of a runbook, unless the step says otherwise."""

    timeout: float
    wait: float
    override_freeze: bool


class RunbookSummary(TypedDict):
    """One run of a runbook. `worker` is null while it waits for one, and `turn` counts the times that one took it."""

    id: int
    name: str
    target: str
    environment: str
    version: str
    options: RunbookOptions
    state: RunbookState
    reason: str | None
    actor: str
    created_at: float
    finished_at: float | None
    worker: str | None
    turn: int


class RunbookRow(RunbookSummary):
    """The same, with what only its journal needs."""

    key: str
    token: str
    fruitless_turns: int


class DriftRow(TypedDict):
    """The last run that found one resource drifted or flapping on one node, and how many have."""

    node: str
    at: float
    report: int
    status: str
    runs: int


class EnvironmentRow(TypedDict):
    """An environment, with the deploy that it has."""

    name: str
    version: str
    deploy: int
    since: float


class DeployRow(TypedDict):
    """One deploy of a version of code. `previous` is the deploy that a rollback from it returns to."""

    id: int
    environment: str
    version: str
    previous: int | None
    state: DeployState
    source: str
    actor: str
    at: float
    job: int | None


class PushRow(TypedDict):
    """A push of one branch, and what came of it. `reason` is why its last try failed."""

    id: int
    branch: str
    environment: str
    at: float
    state: PushState
    reason: str | None
    deploy: int | None


class JobOptions(TypedDict):
    """What a job's runs do, and how they are paced."""

    noop: bool
    tags: list[str]
    skip_tags: list[str]
    environment: str | None
    batch: str | None
    canary: int
    pause: JsonNumber
    max_failures: int | None
    timeout: JsonNumber
    wait: JsonNumber
    not_after: NotRequired[float | None]


class ActionSummary(TypedDict):
    """What anyone may see of a job's action. `name` is a task's or a script's, or a command's text."""

    kind: str
    name: str
    environment: str | None
    run_as: str | None
    override_freeze: bool
    restarts_nodes: bool


class JobSummary(TypedDict):
    """A job, without its nodes. One of runs has no `action`."""

    id: int
    target: str
    options: JobOptions
    state: JobState
    reason: str | None
    deploy: int | None
    actor: str
    created_at: float
    finished_at: float | None
    action: ActionSummary | None


class JobRow(JobSummary):
    """A job, with what only its driver needs."""

    key: str
    stop: JobState | None


class ScheduleSummary(TypedDict):
    """A schedule. `next_at` is null once it has no more times, and `last_error` is why the last started nothing."""

    id: int
    kind: str
    name: str
    target: str
    cron: str | None
    timezone: str
    window: float | None
    until: float | None
    next_at: float | None
    last_at: float | None
    last_started: int | None
    last_error: str | None
    actor: str
    created_at: float


class ScheduleRow(ScheduleSummary):
    """A schedule, with what it takes to start it."""

    key: str
    token: str
    sealed: bytes


class PlanRow(TypedDict):
    """A plan of `version` against `baseline`. It compiles `total` nodes, and knows that `untouched` others hold."""

    id: int
    environment: str
    version: str
    baseline: str
    source: str
    actor: str
    untouched: int
    total: int
    created_at: float
    heard_at: float
    finished_at: float | None
    error: str | None


class PlanNodeRow(TypedDict):
    """One node's result in a plan, still sealed."""

    plan: int
    node: str
    differs: bool
    fails: bool | None
    sealed: bytes


class WorkerRow(TypedDict):
    """A running worker, as it last announced itself."""

    id: str
    name: str
    host: str
    pid: int
    started_at: float
    metrics: str
    min_processes: int
    max_processes: int
    processes: int
    busy: int
    state_number: int
    release: str
    seen_at: float


class BackupRow(TypedDict):
    """A file in the filebucket, without its content."""

    id: int
    node: str
    size: int
    at: float
    sealed_name: bytes


class DeadLetterRow(TypedDict):
    """A message that was given up on. One that is not `refused` failed through no fault of its own."""

    id: int
    at: float
    queue: str
    sender: str
    kind: str
    size: int
    refused: bool
    reason: str
    replays: int


class TaskRow(TypedDict):
    """A piece of work that outlives a restart. The keys of `content` depend on its kind."""

    id: int
    content: dict[str, Any]
    attempts: int
