from contextlib import ExitStack, closing

import pytest
from structlog.testing import capture_logs

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.settings import Settings
from tests.support.ledger import Ledger
from tests.support.postgres import running_postgres
from tests.support.serving import served


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def context(request, tmp_path):
    database = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    with closing(bootstrap(Settings(state_dir=tmp_path / "state", database=database))) as opened:
        yield opened


@pytest.fixture
def logged():
    """The log's events. It also spares a test that plants faults the slow drawing of each traceback."""
    with capture_logs() as events:
        yield events


@pytest.fixture
def ledger(context):
    return Ledger(context)


@pytest.fixture
def serve_replica(context):
    """Gives the URL of one more orchestrator, which is never started and so needs no broker."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(served(context))
