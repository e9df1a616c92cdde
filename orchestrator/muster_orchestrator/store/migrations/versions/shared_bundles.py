"""Keeps catalogs in bundles that nodes share, and facts in groups that SQL can look into.

The rows are sealed, and no migration has the key. So each node is listed in `unconverted`, for `catalogs.converting`.
"""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.drop_table("node_resources")
    op.drop_table("fact_values")
    op.create_table(
        "bundles",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=False),
        sa.Column("listing", sa.BigInteger(), index=True),
        sa.Column("wanted_at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "listings",
        sa.Column("id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("resource", sa.BigInteger(), nullable=False, index=True),
        sa.Column("place", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("exported", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "node_bundles",
        sa.Column("node", NAME, primary_key=True),
        sa.Column("bundle", sa.BigInteger(), primary_key=True, autoincrement=False, index=True),
        sa.Column("listing", sa.BigInteger(), index=True),
        sa.Column("exports", sa.Boolean(), primary_key=True),
        sa.Column("stored", sa.Boolean(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fact_groups",
        sa.Column("key", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("node", NAME, primary_key=True, index=True),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("published", sa.JSON()),
    )
    op.create_table(
        "topics",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("state_number", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "queries",
        sa.Column("key", NAME, primary_key=True),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("topics", sa.JSON(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("checked_at", sa.Double(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
    op.create_table("unconverted", sa.Column("node", NAME, primary_key=True))
    op.execute("INSERT INTO unconverted SELECT name FROM nodes")
