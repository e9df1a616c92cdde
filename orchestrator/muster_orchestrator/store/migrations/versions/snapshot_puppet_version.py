"""Notes the Puppet version of each snapshot."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("snapshots", sa.Column("puppet", sa.BigInteger()))
