"""Adds named roles, what their holders have uploaded, protected environments and approvals."""

import sqlalchemy as sa
from alembic import op

revision = "13"
down_revision = "12"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("tokens", sa.Column("makers", sa.JSON()))
    op.create_table(
        "roles",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "uploads",
        sa.Column("holder", NAME, primary_key=True),
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "protections",
        sa.Column("environment", NAME, primary_key=True),
        sa.Column("approved", sa.JSON(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "approvals",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("plan", sa.BigInteger()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("approvers", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.Text()),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("people", sa.JSON(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
