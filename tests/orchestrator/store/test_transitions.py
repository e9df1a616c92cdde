import itertools

import pytest
from sqlalchemy import select, update

from muster_model.states import NEXT, DeployState, JobNodeStatus, JobState, NodeStatus
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.store import tables
from muster_orchestrator.store.transitions import IllegalTransition, require_transition, transition

COLUMNS = {
    JobState: tables.jobs.c.state,
    JobNodeStatus: tables.job_nodes.c.status,
    NodeStatus: tables.nodes.c.status,
    DeployState: tables.deploys.c.state,
}


@pytest.fixture
def connection(ledger):
    """Its database has one node, one deploy and one job."""
    ledger.enrol("web")
    ledger.deploy({"manifests/site.pp": ""}, Options())
    with ledger.context.database.write() as connection:
        yield connection


def test_a_row_takes_exactly_the_steps_of_the_table(connection):
    for kind, column in COLUMNS.items():
        for before, wanted in itertools.product(kind, repeat=2):
            connection.execute(update(column.table).values({column: before}))
            connection.execute(transition(wanted))
            assert connection.scalar(select(column)) is (wanted if wanted in NEXT[kind].get(before, ()) else before)


def test_a_step_that_must_be_taken_and_cannot_be_is_an_error(connection):
    require_transition(connection, 1, JobState.SUCCEEDED)
    with pytest.raises(IllegalTransition, match="Row 1 of jobs"):
        require_transition(connection, 1, JobState.FAILED)
