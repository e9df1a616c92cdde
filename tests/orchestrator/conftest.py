import shutil
from contextlib import ExitStack, closing

import pytest
from structlog.testing import capture_logs

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.database import Database
from tests.support.ledger import Ledger
from tests.support.postgres import running_postgres
from tests.support.serving import served


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


def migrated(url):
    with closing(Database(url)) as database:
        database.migrate()
    return url


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """Tests start from a copy of an empty database, since migrating one costs more than most of them do."""
    path = tmp_path_factory.mktemp("template") / "muster.db"
    path.touch(0o600)
    migrated(f"sqlite:///{path}")
    return path


@pytest.fixture(scope="session")
def postgres_template(postgres):
    return migrated(postgres.new_database())


@pytest.fixture(params=["sqlite", "postgresql"])
def context(request, tmp_path):
    folder, database = tmp_path / "state", ""
    folder.mkdir(0o700)
    if request.param == "sqlite":
        shutil.copy(request.getfixturevalue("sqlite_template"), folder)
    else:
        server = request.getfixturevalue("postgres")
        database = server.new_database(like=request.getfixturevalue("postgres_template"))
    with closing(bootstrap(Settings(state_dir=folder, database=database))) as opened:
        yield opened
    if database:
        server.drop_database(database)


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
