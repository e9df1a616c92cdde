"""Adds each report's failed resources, which of a plan's nodes would fail, and a way to a node's drift."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("reports", sa.Column("failures", sa.JSON()))
    op.add_column("plan_nodes", sa.Column("fails", sa.Boolean()))
    op.create_index(op.f("ix_drifts_node"), "drifts", ["node"])
