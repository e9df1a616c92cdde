"""Adds what each node has applied, what other nodes see of it meanwhile, and its part in a rollout."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.add_column("nodes", sa.Column("applied", sa.Text()))
    op.add_column("nodes", sa.Column("partial", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("nodes", sa.Column("branch", sa.Text()))
    op.add_column("nodes", sa.Column("unrefreshed", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("factsets", sa.Column("published", sa.LargeBinary()))
    op.add_column("catalogs", sa.Column("classification", sa.Text()))
    op.add_column("catalogs", sa.Column("published", sa.LargeBinary()))
    op.add_column("catalogs", sa.Column("held_exports", sa.LargeBinary()))
    op.add_column("collectors", sa.Column("collected", sa.BigInteger()))
    op.add_column("deploys", sa.Column("undoes", sa.BigInteger()))
    op.add_column("job_nodes", sa.Column("part", sa.JSON()))
    op.add_column("job_nodes", sa.Column("evidence", sa.JSON()))
    op.add_column("workers", sa.Column("classifies", sa.Boolean()))
