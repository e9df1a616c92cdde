"""Adds the runs of runbooks, and their journals."""

import sqlalchemy as sa
from alembic import op

revision = "12"
down_revision = "11"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "runbook_runs",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double()),
        sa.Column("worker", sa.Text()),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("fruitless_turns", sa.Integer(), nullable=False),
        sa.Column("leased_until", sa.Double(), nullable=False),
        sa.Column("sealed_invocation", sa.LargeBinary(), nullable=False),
        sa.Column("sealed_result", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("key", name=op.f("uq_runbook_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_runbook_runs_state"), "runbook_runs", ["state"])
    op.create_table(
        "runbook_entries",
        sa.Column("run", sa.BigInteger(), autoincrement=False),
        sa.Column("position", sa.Integer(), autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("job", sa.BigInteger()),
        sa.Column("unknown_nodes", sa.JSON(none_as_null=True)),
        sa.Column("due_at", sa.Double()),
        sa.Column("sealed_messages", sa.LargeBinary()),
        sa.Column("sealed_answer", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("run", "position"),
    )
