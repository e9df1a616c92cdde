from contextlib import closing

import pytest

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.settings import Settings
from tests.support.ledger import Ledger
from tests.support.postgres import running_postgres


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
def ledger(context):
    return Ledger(context)
