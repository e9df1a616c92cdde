"""Adds the confined environments, and the codes with which people sign in on the command line."""

import sqlalchemy as sa
from alembic import op

revision = "14"
down_revision = "13"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table("confined_environments", sa.Column("pattern", NAME, primary_key=True))
    op.create_table(
        "sign_in_codes",
        sa.Column("digest", NAME, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
