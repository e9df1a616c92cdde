"""Adds each node's release, and who holds which revision of the fleet's keys."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("nodes", sa.Column("release", sa.Text()))
    nodes = sa.table("nodes", sa.column("report"), sa.column("release"))
    reports = sa.table("reports", sa.column("id"), sa.column("release"))
    reported = sa.select(sa.func.nullif(reports.c.release, "")).where(reports.c.id == nodes.c.report)
    op.execute(nodes.update().values(release=reported.scalar_subquery()))
    op.create_table(
        "key_holders",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("instance", NAME, primary_key=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
    op.create_table(
        "replicas",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("serial", sa.Text(), nullable=False),
        sa.Column("offer", sa.Text(), nullable=False),
        sa.Column("parcel", sa.Text()),
        sa.Column("seen_at", sa.Double(), nullable=False),
    )
