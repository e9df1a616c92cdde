"""Adds jobs' actions with their output and results, schedules, and the right to act, which no earlier token has."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("tokens", sa.Column("may_act", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("action", sa.JSON()))
    op.add_column("job_nodes", sa.Column("result", NAME))
    op.create_table(
        "job_actions",
        sa.Column("job", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("node", NAME, primary_key=True),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "action_results",
        sa.Column("job", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "action_output",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("job", sa.BigInteger(), nullable=False),
        sa.Column("node", NAME, nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.UniqueConstraint("job", "node", "sequence", name="uq_action_output"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "schedules",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text()),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("window", sa.Double()),
        sa.Column("until", sa.Double()),
        sa.Column("next_at", sa.Double(), index=True),
        sa.Column("last_at", sa.Double()),
        sa.Column("last_started", sa.BigInteger()),
        sa.Column("last_error", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
