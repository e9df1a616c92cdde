"""Adds dead letters, the outcomes of pushes, the CRLs above the CA, and the dashboard's submitted forms."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "dead_letters",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("refused", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("replays", sa.Integer(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pushes",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("deploy", sa.BigInteger()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "upper_crls",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("pem", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "submissions",
        sa.Column("key", NAME, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("outcome", sa.Text()),
    )
