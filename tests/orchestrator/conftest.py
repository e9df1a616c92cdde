import socket
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import uvicorn
from structlog.testing import capture_logs

from muster_orchestrator.apps import operator_app
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.service import Orchestrator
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

    def serve():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        replica = Orchestrator(replace(context, settings=replace(context.settings, broker_admin=url)))
        server = uvicorn.Server(uvicorn.Config(operator_app(stack.enter_context(closing(replica))), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return url

    with ExitStack() as stack:
        yield serve
