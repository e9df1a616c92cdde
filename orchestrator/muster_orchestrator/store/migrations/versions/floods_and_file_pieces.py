"""Adds the suspension of a node that floods, a secret for a successor's queue, and the pieces of large files."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.add_column("broker_users", sa.Column("queue_secret", sa.Text()))
    op.add_column("broker_users", sa.Column("suspended_until", sa.Double()))
    op.create_index(op.f("ix_broker_users_suspended_until"), "broker_users", ["suspended_until"])
    op.create_table(
        "blob_pieces",
        sa.Column("digest", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
