"""Adds the central filebucket, and the queue of reports that wait for a report processor."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "bucket_files",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("node", NAME, nullable=False),
        sa.Column("checksum_key", sa.Text(), nullable=False),
        sa.Column("path_key", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("sealed_name", sa.LargeBinary(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("node", "checksum_key", "path_key", name=op.f("uq_bucket_files")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_bucket_files_at"), "bucket_files", ["at"])
    op.create_index(op.f("ix_bucket_files_path_key"), "bucket_files", ["path_key"])
    op.create_table(
        "processor_queue",
        sa.Column("processor", NAME, autoincrement=False),
        sa.Column("report", sa.BigInteger(), autoincrement=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("processor", "report"),
    )
