"""Adds node groups, pins to a branch, and where each catalog's classification came from."""

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("catalogs", sa.Column("groups", sa.Text()))
    op.add_column("catalogs", sa.Column("origins", sa.JSON()))
    op.create_table(
        "group_versions",
        sa.Column("version", NAME, primary_key=True),
        sa.Column("wanted_at", sa.Double(), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "live_groups",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("deploy", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
    )
    op.create_table(
        "branch_pins",
        sa.Column("node", NAME, primary_key=True),
        sa.Column("environment", NAME, nullable=False),
        sa.Column("home", NAME, nullable=False),
        sa.Column("until", sa.Double()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
    )
