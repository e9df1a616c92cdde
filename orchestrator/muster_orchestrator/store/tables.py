"""Every table. Times are seconds since the epoch, and the column cipher encrypts each binary column.

A rotation of the storage key finds those columns by their type. One that holds anything else must be declared plain.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from muster_model.states import (
    ApprovalState,
    DeployState,
    EnrolmentState,
    JobNodeStatus,
    JobState,
    NodeStatus,
    PushState,
    RunbookState,
)

metadata = MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s", "uq": "uq_%(table_name)s"})

# Names sort by their bytes in both databases, so that pages and ranges agree with Python's order.
Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")


class StateText(TypeDecorator[StrEnum]):
    """A text column whose values are read back as members of one kind of state."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: type[StrEnum]) -> None:
        super().__init__()
        self.kind = kind

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self.kind(value)


def _key(name: str, kind: Any = Name) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _serial() -> Column[Any]:
    return Column("id", Serial, primary_key=True)


def _required(name: str, kind: Any, default: Any = None, *, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default, index=index)


counters = Table("counters", metadata, _key("name"), _required("value", BigInteger))

fleet_state = Table(
    "fleet_state",
    metadata,
    _key("id", Integer),
    _required("number", BigInteger),
    _required("changes", BigInteger),  # The counter of changes that `content` reflects.
    _required("content", JSON),
)

certificates = Table(
    "certificates",
    metadata,
    _key("serial"),
    _required("name", Name, index=True),
    _required("role", Text),
    _required("pem", Text),
    _required("key_fingerprint", Text, index=True),
    _required("issued_at", Double),
    _required("expires_at", Double),
    Column("revoked_at", Double, index=True),
    _required("from_puppet", Boolean, False),  # It names no role.
)

# What the broker should hold for each identity. `settled` is false until the broker has been told.
broker_users = Table(
    "broker_users",
    metadata,
    _key("name"),
    _required("role", Text),
    _required("wanted", Boolean),
    _required("settled", Boolean, index=True),
    Column("queue_secret", Text),
    Column("suspended_until", Double, index=True),
)

# The revision of the fleet's keys that each member has taken up. `instance` tells apart workers that share a name.
key_holders = Table(
    "key_holders", metadata, _key("name"), _key("instance"), _required("revision", BigInteger), _required("at", Double)
)

# The orchestrators. Each offers a public key, to which another seals a `parcel` of the fleet's keys when it is behind.
replicas = Table(
    "replicas",
    metadata,
    _key("name"),
    _required("revision", BigInteger),
    _required("serial", Text),  # Of its certificate.
    _required("offer", Text),
    Column("parcel", Text),
    _required("seen_at", Double),
)

enrolments = Table(
    "enrolments",
    metadata,
    _key("name"),
    _required("public_key", Text),
    _required("key_fingerprint", Text),
    _required("extensions", JSON),
    _required("state", StateText(EnrolmentState)),
    _required("requested_at", Double),
    _required("from_puppet", Boolean, False),
)

tokens = Table(
    "tokens",
    metadata,
    _key("id"),
    _required("kind", Text),
    _required("name", Text),
    _required("role", Text),
    _required("secret_digest", Text),
    Column("uses_left", Integer),
    _required("created_by", Text),
    _required("created_at", Double),
    Column("expires_at", Double),
    _required("may_act", Boolean, False),
    Column("makers", JSON(none_as_null=True)),  # All who have been in a position to know its secret. Null if unknown.
)

roles = Table(
    "roles", metadata, _key("name"), _required("definition", JSON), _required("actor", Text), _required("at", Double)
)

# The files and snapshots that the holders of a limited role have shown that they have.
uploads = Table("uploads", metadata, _key("holder"), _key("digest"), _required("at", Double))

# `approved` lists the versions to which a rollback needs no approval.
protections = Table(
    "protections",
    metadata,
    _key("environment"),
    _required("approved", JSON),
    _required("actor", Text),
    _required("at", Double),
)

approvals = Table(
    "approvals",
    metadata,
    _serial(),
    _required("key", Text, index=True),  # The digest of exactly what is to change, and from what.
    _required("kind", Text),
    _required("environment", Name),
    _required("version", Text),
    _required("summary", Text),
    Column("plan", BigInteger),
    _required("state", StateText(ApprovalState)),
    _required("actor", Text),
    _required("at", Double),
    _required("approvers", JSON),
    Column("outcome", Text),
    _required("token", Text),
    Column("role", Text),
    _required("people", JSON),  # All who may be behind the request, or behind an approval of it.
    _required("sealed", LargeBinary),
    sqlite_autoincrement=True,
)

# One row, of the CRLs of the CAs above an imported one.
upper_crls = Table(
    "upper_crls", metadata, _key("id", Integer), Column("pem", LargeBinary, nullable=False, info={"plain": True})
)

# The dashboard's forms that have been sent. `outcome` is the page that one led to, once it is carried out.
submissions = Table("submissions", metadata, _key("key"), _required("at", Double), Column("outcome", Text))

sessions = Table("sessions", metadata, _key("id"), _required("expires_at", Double))

sign_in_codes = Table(
    "sign_in_codes",
    metadata,
    _key("digest"),
    _required("name", Text),
    _required("roles", JSON),
    _required("expires_at", Double),
)

confined_environments = Table("confined_environments", metadata, _key("pattern"))

audit = Table(
    "audit",
    metadata,
    _serial(),
    _required("at", Double, index=True),
    _required("actor", Text),
    _required("action", Text),
    _required("subject", Text),
    _required("detail", JSON),
    sqlite_autoincrement=True,
)

nodes = Table(
    "nodes",
    metadata,
    _key("name"),
    _required("extensions", JSON),
    _required("enrolled_at", Double),
    Column("retired_at", Double),
    _required("expired", Boolean, False),
    _required("pull_only", Boolean, False),  # It runs Puppet's agent, which takes no commands.
    _required("seen_at", Double),
    Column("environment", Name),
    Column("version", Text),  # Of the code that it last applied.
    _required("status", StateText(NodeStatus), NodeStatus.NEW),
    Column("error", Text),
    Column("report", BigInteger),
    Column("reported_at", Double),
    _required("cached", Boolean, False),
    _required("changed", Integer, 0),
    _required("drift", Integer, 0),
    _required("flapping", Integer, 0),
    _required("pending", Integer, 0),
    Column("converged_version", Text),
    Column("applied", Text),  # The digest of the catalog that it last applied in full. Empty if that failed.
    _required("partial", Boolean, False),  # It has applied only a part of some catalog since.
    Column("branch", Text),  # Another environment, whose code it has applied since.
    _required("unrefreshed", JSON, []),  # The resources whose last refresh failed.
    Column("release", Text),  # Of its agent, by its last report.
)

freezes = Table(
    "freezes", metadata, _key("node"), _required("reason", Text), _required("actor", Text), _required("at", Double)
)

factsets = Table(
    "factsets",
    metadata,
    _key("node"),
    _required("at", Double),
    _required("sealed", LargeBinary),
    Column("published", LargeBinary),  # What other nodes see, while these come from code that is not live.
)

# Some of a node's facts as a JSON object. No index holds a value, so the facts of every run are cheap to update.
fact_groups = Table(
    "fact_groups",
    metadata,
    _key("key", Integer),
    _key("node"),
    _required("facts", JSON),
    Column("published", JSON(none_as_null=True)),  # What other nodes see, where that differs.
    Index(None, "node"),
)

catalogs = Table(
    "catalogs",
    metadata,
    _key("node"),
    _required("environment", Name),
    _required("version", Text),  # The newest code for which a worker found it valid.
    _required("digest", Text),
    _required("compiled_at", Double),
    _required("checked_at", Double),
    _required("current", Boolean),  # False when the node holds another catalog, whose record has not come.
    _required("why", Text),
    _required("file_reads", Text, index=True),
    _required("reads", JSON),
    _required("exports_held", Boolean),
    _required("sealed", LargeBinary),  # Its outline.
    Column("classification", Text),  # The digest of the classifier's answer. Empty without one, and null if unknown.
    Column("published", LargeBinary),  # The outline that other nodes see, while this one is held.
    Column("held_exports", LargeBinary),
    Column("groups", Text),  # The version of the node groups under which it was last found valid.
    Column("origins", JSON(none_as_null=True)),  # Where its classification came from.
)

# Nodes of one role read the same files, so each list is kept once.
file_reads = Table("file_reads", metadata, _key("digest"), _required("sealed", LargeBinary))

resource_names = Table(
    "resource_names", metadata, _key("id", Serial), _required("type", Name, index=True), _required("title", Text)
)

bundles = Table(
    "bundles",
    metadata,
    _key("id", Serial),
    Column("listing", BigInteger, index=True),
    _required("wanted_at", Double),
    _required("sealed", LargeBinary),
)

# The name of the resource at each place of a bundle.
listings = Table(
    "listings",
    metadata,
    _key("id", BigInteger),
    _required("resource", BigInteger, index=True),
    _key("place", Integer),
    _required("exported", Boolean),
    sqlite_with_rowid=False,
)

node_bundles = Table(
    "node_bundles",
    metadata,
    _key("node"),
    _key("bundle", BigInteger),
    Column("listing", BigInteger, index=True),
    _key("exports", Boolean),
    _required("stored", Boolean),
    _required("published", Boolean),
    Index(None, "bundle"),
    sqlite_with_rowid=False,
)

# The nodes whose rows are still as a release before bundles stored them.
unconverted = Table("unconverted", metadata, _key("node"))

# The kinds of data that some node's query reads. `state_number` is the lowest fleet state that has the last change.
topics = Table(
    "topics", metadata, _key("name"), _required("revision", BigInteger), _required("state_number", BigInteger)
)

# Each `puppetdb_query` that nodes ask, with the digest of its last answer.
queries = Table(
    "queries",
    metadata,
    _key("key"),
    _required("answer", Text),
    _required("topics", JSON),
    _required("revision", BigInteger),  # The last of any topic, when the answer was known to hold.
    _required("checked_at", Double),
    _required("sealed", LargeBinary),
)

last_changes = Table(
    "last_changes",
    metadata,
    _key("node"),
    _key("resource", BigInteger),
    _required("at", Double, index=True),
    _required("kind", Text),
    _required("report", BigInteger),
    _required("drifts", Integer),
    Index(None, "resource"),
)

exports = Table(
    "exports",
    metadata,
    _key("type"),
    _key("node"),
    _required("digest", Text),
    _required("has_secrets", Boolean),
    _required("sealed", LargeBinary),
    Index(None, "node"),
)

# `state_number` is the lowest fleet state that has the type's last change.
export_types = Table(
    "export_types", metadata, _key("type"), _required("state_number", BigInteger), _required("at", Double)
)

# `collected` is the fleet state under which the node last collected. `state_number` also moves when it is told to.
collectors = Table(
    "collectors",
    metadata,
    _key("node"),
    _key("type"),
    _required("state_number", BigInteger),
    Column("collected", BigInteger),
)

reports = Table(
    "reports",
    metadata,
    _serial(),
    _required("node", Name),
    _required("run", Text),
    _required("at", Double, index=True),
    _required("received_at", Double),
    _required("seconds", Double),
    _required("environment", Text),
    _required("version", Text),
    _required("status", Text),
    _required("catalog", Text),
    _required("release", Text, ""),  # Of the agent.
    _required("noop", Boolean),
    _required("changed", Integer),
    _required("drift", Integer),
    _required("flapping", Integer),
    _required("pending", Integer),
    _required("failed", Integer),
    Column("error", Text),
    _required("sealed", LargeBinary),
    Column("failures", JSON),  # The first few resources that failed. Null in the reports of release 1.
    UniqueConstraint("node", "run"),
    Index(None, "node", "id"),
    Index(None, "status", "id"),
    sqlite_autoincrement=True,
)

# Runs by outcome, and catalog requests, in each minute since the epoch.
activity = Table(
    "activity",
    metadata,
    _key("minute", BigInteger),
    _key("writer"),
    *(_required(name, Integer, 0) for name in ("unchanged", "changed", "drifted", "failed")),
    *(_required(name, Integer, 0) for name in ("requests", "hits", "compiles")),
    *(_required(name, Double, 0) for name in ("compile_seconds", "wait_seconds")),
    sqlite_with_rowid=False,
)

# `at`, `report` and `status` are of the last run that found the resource drifted or flapping. A `status` of
# `cleared` says that that run left it, and a later one found nothing to put right.
drifts = Table(
    "drifts",
    metadata,
    _key("cause"),
    _key("resource", BigInteger),
    _key("node"),
    _required("at", Double),
    _required("report", BigInteger),
    _required("status", Text),
    _required("runs", Integer),
    Index(None, "node"),
    sqlite_with_rowid=False,
)

blobs = Table(
    "blobs",
    metadata,
    _key("digest"),
    _required("size", BigInteger),
    _required("wanted_at", Double),
    _required("sealed", LargeBinary),
)

blob_pieces = Table(
    "blob_pieces",
    metadata,
    _key("digest"),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("sealed", LargeBinary),
)

snapshots = Table(
    "snapshots",
    metadata,
    _key("version"),
    _required("wanted_at", Double),
    _required("sealed", LargeBinary),
    Column("puppet", BigInteger),
)

environments = Table(
    "environments",
    metadata,
    _key("name"),
    _required("version", Text),
    _required("deploy", BigInteger),
    _required("since", Double),
)

group_versions = Table(
    "group_versions",
    metadata,
    _key("version"),
    _required("wanted_at", Double),
    _required("outline", JSON),  # The parents, rules and pins alone, which targets read.
    _required("sealed", LargeBinary),
)

# One row: for the node groups, what a row of `environments` is for some code.
live_groups = environments.to_metadata(metadata, name="live_groups")

# A row outlasts `until` while its node has yet to leave the environment.
branch_pins = Table(
    "branch_pins",
    metadata,
    _key("node"),
    _required("environment", Name),
    _required("home", Name),
    Column("until", Double),
    _required("reason", Text),
    _required("actor", Text),
    _required("at", Double),
)

deploys = Table(
    "deploys",
    metadata,
    _serial(),
    _required("environment", Name, index=True),
    _required("version", Text),
    Column("previous", BigInteger),  # The deploy that a rollback from this one returns to.
    _required("state", StateText(DeployState)),
    _required("source", Text),
    _required("actor", Text),
    _required("at", Double),
    Column("job", BigInteger),
    Column("undoes", BigInteger),  # Of a rollback, the live deploy that it takes back.
    sqlite_autoincrement=True,
)

pushes = Table(
    "pushes",
    metadata,
    _serial(),
    _required("branch", Text),
    _required("environment", Name),
    _required("at", Double),
    _required("state", StateText(PushState)),
    Column("reason", Text),
    Column("deploy", BigInteger),
    sqlite_autoincrement=True,
)

pins = Table(
    "pins",
    metadata,
    _key("node"),
    _required("environment", Name),
    _required("version", Text),
    _required("deploy", BigInteger, index=True),
)

jobs = Table(
    "jobs",
    metadata,
    _serial(),
    _required("key", Text),  # What agents know it by. Ids can repeat after a restore, and an agent runs an id once.
    _required("target", Text),
    _required("options", JSON),
    _required("state", StateText(JobState), index=True),
    Column("stop", StateText(JobState)),  # The state that it will end in, once no more nodes may start.
    Column("reason", Text),
    Column("deploy", BigInteger),
    _required("actor", Text),
    _required("created_at", Double),
    Column("finished_at", Double),
    Column("action", JSON(none_as_null=True)),  # What anyone may see of it. Null for a job of runs.
    UniqueConstraint("key"),
    sqlite_autoincrement=True,
)

job_nodes = Table(
    "job_nodes",
    metadata,
    _key("job", BigInteger),
    _key("node"),
    _required("wave", Integer),
    _required("run", Text),
    _required("status", StateText(JobNodeStatus)),
    Column("started_at", Double),
    Column("sent_at", Double),
    Column("heard_at", Double),
    Column("finished_at", Double),
    Column("report", BigInteger),
    Column("outcome", JSON),
    Column("part", JSON(none_as_null=True)),  # In a rollout.
    Column("evidence", JSON(none_as_null=True)),
    Column("result", Name),  # The digest of an action's.
    Index(None, "node", "job"),
    Index(None, "job", "status"),
)

# The row with an empty `node` is for the nodes that have none of their own.
job_actions = Table("job_actions", metadata, _key("job", BigInteger), _key("node"), _required("sealed", LargeBinary))

action_results = Table(
    "action_results",
    metadata,
    _key("job", BigInteger),
    _key("digest"),
    _required("size", BigInteger),
    _required("sealed", LargeBinary),
)

action_output = Table(
    "action_output",
    metadata,
    _serial(),
    _required("job", BigInteger),
    _required("node", Name),
    _required("sequence", Integer),
    _required("sealed", LargeBinary),
    UniqueConstraint("job", "node", "sequence"),
    sqlite_autoincrement=True,
)

schedules = Table(
    "schedules",
    metadata,
    _serial(),
    _required("key", Text),  # With a time, it makes the key of what is started then.
    _required("kind", Text),
    _required("name", Text),
    _required("target", Text),
    Column("cron", Text),
    _required("timezone", Text),
    Column("window", Double),
    Column("until", Double),
    Column("next_at", Double, index=True),
    Column("last_at", Double),
    Column("last_started", BigInteger),  # A job, or a run of a runbook.
    Column("last_error", Text),
    _required("actor", Text),
    _required("token", Text),
    Column("role", Text),  # The token's, whose other holders see it too.
    _required("created_at", Double),
    _required("sealed", LargeBinary),
    sqlite_autoincrement=True,
)

runbook_runs = Table(
    "runbook_runs",
    metadata,
    _serial(),
    _required("key", Text),  # With a position, it makes the key of a step's job.
    _required("name", Text),
    _required("target", Text),
    _required("environment", Text),
    _required("version", Text),
    _required("options", JSON),
    _required("state", StateText(RunbookState), index=True),
    Column("reason", Text),  # Why it was stopped, if it didn't end by itself.
    _required("actor", Text),
    _required("token", Text),
    Column("role", Text),  # The token's, whose other holders see it too.
    _required("created_at", Double),
    Column("finished_at", Double),
    Column("worker", Text),
    _required("turn", Integer, 0),
    _required("fruitless_turns", Integer, 0),  # Those since the last that reached the end of the journal.
    _required("leased_until", Double, 0),
    _required("sealed_invocation", LargeBinary),
    Column("sealed_result", LargeBinary),
    UniqueConstraint("key"),
    sqlite_autoincrement=True,
)

runbook_entries = Table(
    "runbook_entries",
    metadata,
    _key("run", BigInteger),
    _key("position", Integer),
    _required("kind", Text),
    _required("digest", Text),  # Of the request, keyed.
    _required("at", Double),
    Column("title", Text),  # Set for a step.
    Column("job", BigInteger),
    Column("unknown_nodes", JSON(none_as_null=True)),
    Column("due_at", Double),  # When a sleep ends.
    Column("sealed_messages", LargeBinary),
    Column("sealed_answer", LargeBinary),
)

plans = Table(
    "plans",
    metadata,
    _serial(),
    _required("environment", Text),
    _required("version", Text),
    _required("baseline", Text),
    _required("source", Text),
    _required("actor", Text),
    _required("untouched", Integer),
    _required("total", Integer),
    _required("created_at", Double),
    _required("heard_at", Double),
    Column("finished_at", Double),
    Column("error", Text),
    sqlite_autoincrement=True,
)

plan_nodes = Table(
    "plan_nodes",
    metadata,
    _key("plan", BigInteger),
    _key("node"),
    _required("differs", Boolean),
    _required("sealed", LargeBinary),
    Column("fails", Boolean),
)

workers = Table(
    "workers",
    metadata,
    _key("id"),
    _required("name", Name),
    _required("host", Text),
    _required("pid", Integer),
    _required("started_at", Double),
    _required("metrics", Text),
    _required("min_processes", Integer),
    _required("max_processes", Integer),
    _required("processes", Integer),
    _required("busy", Integer),
    _required("state_number", BigInteger),
    _required("release", Text),
    _required("seen_at", Double),
    Column("classifies", Boolean),  # Whether it has a classifier. Null if it doesn't say.
)

# Work that must outlive a restart: webhooks to send, pushes to deploy, plans to make, and nodes to tell of a freeze.
tasks = Table(
    "tasks",
    metadata,
    _serial(),
    _required("kind", Text),
    _required("content", JSON),
    _required("attempts", Integer, 0),
    _required("due_at", Double, index=True),
    sqlite_autoincrement=True,
)

dead_letters = Table(
    "dead_letters",
    metadata,
    _serial(),
    _required("at", Double),
    _required("queue", Text),
    _required("sender", Text),
    _required("kind", Text),
    _required("size", BigInteger),
    _required("refused", Boolean),
    _required("reason", Text),
    _required("replays", Integer, 0),
    _required("sealed", LargeBinary),
    sqlite_autoincrement=True,
)

# The central filebucket. A plain checksum would let a reader of the database guess at a short secret, so a backup is
# found by the cipher's digests of its checksum and path.
bucket_files = Table(
    "bucket_files",
    metadata,
    _serial(),
    _required("node", Name),
    _required("checksum_key", Text),
    _required("path_key", Text, index=True),
    _required("size", BigInteger),
    _required("at", Double, index=True),  # When the node last backed it up.
    _required("sealed_name", LargeBinary),
    _required("sealed", LargeBinary),
    UniqueConstraint("node", "checksum_key", "path_key"),
    sqlite_autoincrement=True,
)

# The reports that each report processor has yet to see.
processor_queue = Table(
    "processor_queue",
    metadata,
    _key("processor"),
    _key("report", BigInteger),
    _required("attempts", Integer, 0),
    _required("due_at", Double),
)
