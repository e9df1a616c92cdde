"""Creates the first tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_audit_at"), "audit", ["at"])
    op.create_table(
        "blobs",
        sa.Column("digest", NAME, autoincrement=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("wanted_at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "broker_users",
        sa.Column("name", NAME, autoincrement=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("wanted", sa.Boolean(), nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_index(op.f("ix_broker_users_settled"), "broker_users", ["settled"])
    op.create_table(
        "catalogs",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("compiled_at", sa.Double(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("file_reads", sa.Text(), nullable=False),
        sa.Column("reads", sa.JSON(), nullable=False),
        sa.Column("exports_held", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("node"),
    )
    op.create_index(op.f("ix_catalogs_file_reads"), "catalogs", ["file_reads"])
    op.create_table(
        "certificates",
        sa.Column("serial", NAME, autoincrement=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("pem", sa.Text(), nullable=False),
        sa.Column("key_fingerprint", sa.Text(), nullable=False),
        sa.Column("issued_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("revoked_at", sa.Double()),
        sa.Column("from_puppet", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
    )
    op.create_index(op.f("ix_certificates_key_fingerprint"), "certificates", ["key_fingerprint"])
    op.create_index(op.f("ix_certificates_name"), "certificates", ["name"])
    op.create_index(op.f("ix_certificates_revoked_at"), "certificates", ["revoked_at"])
    op.create_table(
        "collectors",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("type", NAME, autoincrement=False),
        sa.Column("state_number", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("node", "type"),
    )
    op.create_table(
        "counters",
        sa.Column("name", NAME, autoincrement=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "deploys",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("previous", sa.BigInteger()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("job", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_deploys_environment"), "deploys", ["environment"])
    op.create_table(
        "enrolments",
        sa.Column("name", NAME, autoincrement=False),
        sa.Column("public_key", sa.Text(), nullable=False),
        sa.Column("key_fingerprint", sa.Text(), nullable=False),
        sa.Column("extensions", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("requested_at", sa.Double(), nullable=False),
        sa.Column("from_puppet", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "environments",
        sa.Column("name", NAME, autoincrement=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("deploy", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "export_types",
        sa.Column("type", NAME, autoincrement=False),
        sa.Column("state_number", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("type"),
    )
    op.create_table(
        "exports",
        sa.Column("type", NAME, autoincrement=False),
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("has_secrets", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("type", "node"),
    )
    op.create_index(op.f("ix_exports_node"), "exports", ["node"])
    op.create_table(
        "fact_values",
        sa.Column("path", NAME, autoincrement=False),
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("number", sa.Double()),
        sa.PrimaryKeyConstraint("path", "node"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "factsets",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("node"),
    )
    op.create_table(
        "file_reads",
        sa.Column("digest", NAME, autoincrement=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "fleet_state",
        sa.Column("id", sa.Integer(), autoincrement=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "freezes",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("node"),
    )
    op.create_table(
        "job_nodes",
        sa.Column("job", sa.BigInteger(), autoincrement=False),
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("wave", sa.Integer(), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double()),
        sa.Column("sent_at", sa.Double()),
        sa.Column("heard_at", sa.Double()),
        sa.Column("finished_at", sa.Double()),
        sa.Column("report", sa.BigInteger()),
        sa.Column("outcome", sa.JSON()),
        sa.PrimaryKeyConstraint("job", "node"),
    )
    op.create_index(op.f("ix_job_nodes_node_job"), "job_nodes", ["node", "job"])
    op.create_table(
        "jobs",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stop", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("deploy", sa.BigInteger()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key", name=op.f("uq_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_state"), "jobs", ["state"])
    op.create_table(
        "last_changes",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("resource", sa.BigInteger(), autoincrement=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("report", sa.BigInteger(), nullable=False),
        sa.Column("drifts", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("node", "resource"),
    )
    op.create_index(op.f("ix_last_changes_at"), "last_changes", ["at"])
    op.create_index(op.f("ix_last_changes_resource"), "last_changes", ["resource"])
    op.create_table(
        "node_resources",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("resource", sa.BigInteger(), autoincrement=False),
        sa.PrimaryKeyConstraint("node", "resource"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_node_resources_resource"), "node_resources", ["resource"])
    op.create_table(
        "nodes",
        sa.Column("name", NAME, autoincrement=False),
        sa.Column("extensions", sa.JSON(), nullable=False),
        sa.Column("enrolled_at", sa.Double(), nullable=False),
        sa.Column("retired_at", sa.Double()),
        sa.Column("expired", sa.Boolean(), nullable=False),
        sa.Column("pull_only", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("environment", NAME),
        sa.Column("version", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("report", sa.BigInteger()),
        sa.Column("reported_at", sa.Double()),
        sa.Column("cached", sa.Boolean(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("drift", sa.Integer(), nullable=False),
        sa.Column("flapping", sa.Integer(), nullable=False),
        sa.Column("pending", sa.Integer(), nullable=False),
        sa.Column("converged_version", sa.Text()),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "pins",
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("deploy", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("node"),
    )
    op.create_index(op.f("ix_pins_deploy"), "pins", ["deploy"])
    op.create_table(
        "plan_nodes",
        sa.Column("plan", sa.BigInteger(), autoincrement=False),
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("differs", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("plan", "node"),
    )
    op.create_table(
        "plans",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("baseline", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("untouched", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reports",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("node", NAME, nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("noop", sa.Boolean(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("drift", sa.Integer(), nullable=False),
        sa.Column("flapping", sa.Integer(), nullable=False),
        sa.Column("pending", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("node", "run", name=op.f("uq_reports")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_reports_at"), "reports", ["at"])
    op.create_index(op.f("ix_reports_node_id"), "reports", ["node", "id"])
    op.create_index(op.f("ix_reports_status_id"), "reports", ["status", "id"])
    op.create_table(
        "resource_names",
        sa.Column("id", SERIAL, autoincrement=False),
        sa.Column("type", NAME, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_resource_names_type"), "resource_names", ["type"])
    op.create_table(
        "snapshots",
        sa.Column("version", NAME, autoincrement=False),
        sa.Column("wanted_at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("version"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tasks_due_at"), "tasks", ["due_at"])
    op.create_table(
        "tokens",
        sa.Column("id", NAME, autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("secret_digest", sa.Text(), nullable=False),
        sa.Column("uses_left", sa.Integer()),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "workers",
        sa.Column("id", NAME, autoincrement=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("metrics", sa.Text(), nullable=False),
        sa.Column("min_processes", sa.Integer(), nullable=False),
        sa.Column("max_processes", sa.Integer(), nullable=False),
        sa.Column("processes", sa.Integer(), nullable=False),
        sa.Column("busy", sa.Integer(), nullable=False),
        sa.Column("state_number", sa.BigInteger(), nullable=False),
        sa.Column("release", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_job_nodes_job_status"), "job_nodes", ["job", "status"])
    op.create_table(
        "activity",
        sa.Column("minute", sa.BigInteger(), autoincrement=False),
        sa.Column("writer", NAME, autoincrement=False),
        sa.Column("unchanged", sa.Integer(), nullable=False),
        sa.Column("changed", sa.Integer(), nullable=False),
        sa.Column("drifted", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("requests", sa.Integer(), nullable=False),
        sa.Column("hits", sa.Integer(), nullable=False),
        sa.Column("compiles", sa.Integer(), nullable=False),
        sa.Column("compile_seconds", sa.Double(), nullable=False),
        sa.Column("wait_seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("minute", "writer"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "drifts",
        sa.Column("cause", NAME, autoincrement=False),
        sa.Column("resource", sa.BigInteger(), autoincrement=False),
        sa.Column("node", NAME, autoincrement=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("report", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("runs", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("cause", "resource", "node"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sessions",
        sa.Column("id", NAME, autoincrement=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
