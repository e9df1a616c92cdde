"""Every table. Times are seconds since the epoch, and a column named `sealed` is encrypted by the vault."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s", "uq": "uq_%(table_name)s"})

# Names sort by their bytes in both databases, so that pages and ranges agree with Python's order.
Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")


def _key(name: str, kind: Any = Name) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _serial() -> Column[Any]:
    return Column("id", Serial, primary_key=True)


def _needed(name: str, kind: Any, default: Any = None, *, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default, index=index)


counters = Table("counters", metadata, _key("name"), _needed("value", BigInteger))

fleet_state = Table(
    "fleet_state",
    metadata,
    _key("id", Integer),
    _needed("number", BigInteger),
    _needed("changes", BigInteger),  # The counter of changes that `content` reflects.
    _needed("content", JSON),
)

certificates = Table(
    "certificates",
    metadata,
    _key("serial"),
    _needed("name", Name, index=True),
    _needed("role", Text),
    _needed("pem", Text),
    _needed("key_fingerprint", Text, index=True),
    _needed("issued_at", Double),
    _needed("expires_at", Double),
    Column("revoked_at", Double, index=True),
    _needed("from_puppet", Boolean, False),  # It names no role.
)

# What the broker should hold for each identity. `settled` is false until the broker has been told.
broker_users = Table(
    "broker_users",
    metadata,
    _key("name"),
    _needed("role", Text),
    _needed("wanted", Boolean),
    _needed("settled", Boolean, index=True),
)

enrolments = Table(
    "enrolments",
    metadata,
    _key("name"),
    _needed("public_key", Text),
    _needed("key_fingerprint", Text),
    _needed("extensions", JSON),
    _needed("state", Text),
    _needed("requested_at", Double),
    _needed("from_puppet", Boolean, False),
)

tokens = Table(
    "tokens",
    metadata,
    _key("id"),
    _needed("kind", Text),
    _needed("name", Text),
    _needed("role", Text),
    _needed("secret_digest", Text),
    Column("uses_left", Integer),
    _needed("created_by", Text),
    _needed("created_at", Double),
    Column("expires_at", Double),
)

sessions = Table("sessions", metadata, _key("id"), _needed("expires_at", Double))

audit = Table(
    "audit",
    metadata,
    _serial(),
    _needed("at", Double, index=True),
    _needed("actor", Text),
    _needed("action", Text),
    _needed("subject", Text),
    _needed("detail", JSON),
    sqlite_autoincrement=True,
)

nodes = Table(
    "nodes",
    metadata,
    _key("name"),
    _needed("extensions", JSON),
    _needed("enrolled_at", Double),
    Column("retired_at", Double),
    _needed("expired", Boolean, False),
    _needed("pull_only", Boolean, False),  # It runs Puppet's agent, which takes no commands.
    _needed("seen_at", Double),
    Column("environment", Name),
    Column("version", Text),  # Of the code that it last applied.
    _needed("status", Text, "new"),
    Column("error", Text),
    Column("report", BigInteger),
    Column("reported_at", Double),
    _needed("cached", Boolean, False),
    _needed("changed", Integer, 0),
    _needed("drift", Integer, 0),
    _needed("flapping", Integer, 0),
    _needed("pending", Integer, 0),
    Column("converged_version", Text),
)

freezes = Table(
    "freezes", metadata, _key("node"), _needed("reason", Text), _needed("actor", Text), _needed("at", Double)
)

factsets = Table("factsets", metadata, _key("node"), _needed("at", Double), _needed("sealed", LargeBinary))

# No index holds a value, so the facts that change on every run are cheap to update.
fact_values = Table(
    "fact_values",
    metadata,
    _key("path"),
    _key("node"),
    _needed("text", Text),
    Column("number", Double),
    sqlite_with_rowid=False,
)

catalogs = Table(
    "catalogs",
    metadata,
    _key("node"),
    _needed("environment", Name),
    _needed("version", Text),  # The newest code for which a worker found it valid.
    _needed("digest", Text),
    _needed("compiled_at", Double),
    _needed("checked_at", Double),
    _needed("current", Boolean),  # False when the node holds another catalog, whose record has not come.
    _needed("why", Text),
    _needed("file_reads", Text, index=True),
    _needed("reads", JSON),
    _needed("exports_held", Boolean),
    _needed("sealed", LargeBinary),
)

# Nodes of one role read the same files, so each list is kept once.
file_reads = Table("file_reads", metadata, _key("digest"), _needed("sealed", LargeBinary))

resource_names = Table(
    "resource_names", metadata, _key("id", Serial), _needed("type", Name, index=True), _needed("title", Text)
)

node_resources = Table(
    "node_resources",
    metadata,
    _key("node"),
    _key("resource", BigInteger),
    Index(None, "resource"),
    sqlite_with_rowid=False,
)

last_changes = Table(
    "last_changes",
    metadata,
    _key("node"),
    _key("resource", BigInteger),
    _needed("at", Double, index=True),
    _needed("kind", Text),
    _needed("report", BigInteger),
    _needed("drifts", Integer),
    Index(None, "resource"),
)

exports = Table(
    "exports",
    metadata,
    _key("type"),
    _key("node"),
    _needed("digest", Text),
    _needed("has_secrets", Boolean),
    _needed("sealed", LargeBinary),
    Index(None, "node"),
)

# `state_number` is the lowest fleet state that has the type's last change.
export_types = Table("export_types", metadata, _key("type"), _needed("state_number", BigInteger), _needed("at", Double))

# `state_number` is the fleet state under which the node last collected, or was told to.
collectors = Table("collectors", metadata, _key("node"), _key("type"), _needed("state_number", BigInteger))

reports = Table(
    "reports",
    metadata,
    _serial(),
    _needed("node", Name),
    _needed("run", Text),
    _needed("at", Double, index=True),
    _needed("received_at", Double),
    _needed("seconds", Double),
    _needed("environment", Text),
    _needed("version", Text),
    _needed("status", Text),
    _needed("catalog", Text),
    _needed("release", Text, ""),  # Of the agent.
    _needed("noop", Boolean),
    _needed("changed", Integer),
    _needed("drift", Integer),
    _needed("flapping", Integer),
    _needed("pending", Integer),
    _needed("failed", Integer),
    Column("error", Text),
    _needed("sealed", LargeBinary),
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
    *(_needed(name, Integer, 0) for name in ("unchanged", "changed", "drifted", "failed")),
    *(_needed(name, Integer, 0) for name in ("requests", "hits", "compiles")),
    *(_needed(name, Double, 0) for name in ("compile_seconds", "wait_seconds")),
    sqlite_with_rowid=False,
)

# `at`, `report` and `status` are of the last run that found the resource drifted or flapping.
drifts = Table(
    "drifts",
    metadata,
    _key("cause"),
    _key("resource", BigInteger),
    _key("node"),
    _needed("at", Double),
    _needed("report", BigInteger),
    _needed("status", Text),
    _needed("runs", Integer),
    sqlite_with_rowid=False,
)

blobs = Table(
    "blobs",
    metadata,
    _key("digest"),
    _needed("size", BigInteger),
    _needed("wanted_at", Double),
    _needed("sealed", LargeBinary),
)

snapshots = Table("snapshots", metadata, _key("version"), _needed("wanted_at", Double), _needed("sealed", LargeBinary))

environments = Table(
    "environments",
    metadata,
    _key("name"),
    _needed("version", Text),
    _needed("deploy", BigInteger),
    _needed("since", Double),
)

deploys = Table(
    "deploys",
    metadata,
    _serial(),
    _needed("environment", Name, index=True),
    _needed("version", Text),
    Column("previous", BigInteger),  # The deploy that a rollback from this one returns to.
    _needed("state", Text),
    _needed("source", Text),
    _needed("actor", Text),
    _needed("at", Double),
    Column("job", BigInteger),
    sqlite_autoincrement=True,
)

pins = Table(
    "pins",
    metadata,
    _key("node"),
    _needed("environment", Name),
    _needed("version", Text),
    _needed("deploy", BigInteger, index=True),
)

jobs = Table(
    "jobs",
    metadata,
    _serial(),
    _needed("key", Text),  # What agents know it by. Ids can repeat after a restore, and an agent runs an id once.
    _needed("target", Text),
    _needed("options", JSON),
    _needed("state", Text, index=True),
    Column("stop", Text),
    Column("reason", Text),
    Column("deploy", BigInteger),
    _needed("actor", Text),
    _needed("created_at", Double),
    Column("finished_at", Double),
    UniqueConstraint("key"),
    sqlite_autoincrement=True,
)

job_nodes = Table(
    "job_nodes",
    metadata,
    _key("job", BigInteger),
    _key("node"),
    _needed("wave", Integer),
    _needed("run", Text),
    _needed("status", Text),
    Column("started_at", Double),
    Column("sent_at", Double),
    Column("heard_at", Double),
    Column("finished_at", Double),
    Column("report", BigInteger),
    Column("outcome", JSON),
    Index(None, "node", "job"),
    Index(None, "job", "status"),
)

plans = Table(
    "plans",
    metadata,
    _serial(),
    _needed("environment", Text),
    _needed("version", Text),
    _needed("baseline", Text),
    _needed("source", Text),
    _needed("actor", Text),
    _needed("untouched", Integer),
    _needed("total", Integer),
    _needed("created_at", Double),
    _needed("heard_at", Double),
    Column("finished_at", Double),
    Column("error", Text),
    sqlite_autoincrement=True,
)

plan_nodes = Table(
    "plan_nodes",
    metadata,
    _key("plan", BigInteger),
    _key("node"),
    _needed("differs", Boolean),
    _needed("sealed", LargeBinary),
)

workers = Table(
    "workers",
    metadata,
    _key("id"),
    _needed("name", Name),
    _needed("host", Text),
    _needed("pid", Integer),
    _needed("started_at", Double),
    _needed("metrics", Text),
    _needed("min_processes", Integer),
    _needed("max_processes", Integer),
    _needed("processes", Integer),
    _needed("busy", Integer),
    _needed("state_number", BigInteger),
    _needed("release", Text),
    _needed("seen_at", Double),
)

# Work that must outlive a restart: webhooks to send, pushes to deploy, and nodes to tell of a freeze.
tasks = Table(
    "tasks",
    metadata,
    _serial(),
    _needed("kind", Text),
    _needed("content", JSON),
    _needed("attempts", Integer, 0),
    _needed("due_at", Double, index=True),
    sqlite_autoincrement=True,
)
