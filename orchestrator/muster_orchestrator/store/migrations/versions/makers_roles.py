"""Notes under which roles a schedule, a run of a runbook or a request for approval was made."""

import sqlalchemy as sa
from alembic import op

revision = "15"
down_revision = "14"


def upgrade() -> None:
    for table in ("schedules", "runbook_runs", "approvals"):
        op.add_column(table, sa.Column("role", sa.Text()))
