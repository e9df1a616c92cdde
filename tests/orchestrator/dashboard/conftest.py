import re
import socket
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import httpx
import pytest
import uvicorn

from muster_orchestrator.apps import operator_app
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust.tokens import create_token


class Visitor(httpx.Client):
    def __init__(self, url, database):
        super().__init__(base_url=url, trust_env=False, timeout=120)
        self._database = database

    def sign_in(self, role, **form):
        with self._database.write() as connection:
            self.token = create_token(connection, "api", f"the-{role}", role, "tester")
        return self.post("/sign-in", data={"token": self.token["token"], **form})

    def submit(self, path, headers=None, **fields):
        key = re.search(r'name="form_key" value="(\w+)"', self.get("/jobs").text)[1]
        return self.post(path, data={"form_key": key, **fields}, headers=headers)

    def words(self, path, status=200):
        answer = self.get(path)
        assert (answer.status_code, answer.headers["content-type"][:9]) == (status, "text/html"), answer.text
        return " ".join(re.sub(r"<[^>]*>", " ", answer.text).split())


@pytest.fixture
def visit_replica(context):
    """Serves the pages of one more orchestrator, which is never started and so needs no broker."""

    def visit():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        replica = Orchestrator(replace(context, settings=replace(context.settings, broker_admin=url)))
        server = uvicorn.Server(uvicorn.Config(operator_app(stack.enter_context(closing(replica))), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return stack.enter_context(Visitor(url, context.database))

    with ExitStack() as stack:
        yield visit


@pytest.fixture
def visitor(visit_replica):
    return visit_replica()
