import re
from contextlib import ExitStack

import httpx
import pytest

from muster_orchestrator.trust.tokens import create_token


class Visitor(httpx.Client):
    def __init__(self, url, database):
        super().__init__(base_url=url, trust_env=False, timeout=120)
        self._database = database

    def sign_in(self, role, may_act=False, **form):
        with self._database.write() as connection:
            self.token = create_token(connection, "api", f"the-{role}", role, "tester", may_act=may_act)
        return self.post("/sign-in", data={"token": self.token["token"], **form})

    def submit(self, path, headers=None, **fields):
        key = re.search(r'name="form_key" value="(\w+)"', self.get("/jobs").text)[1]
        return self.post(path, data={"form_key": key, **fields}, headers=headers)

    def words(self, path, status=200):
        answer = self.get(path)
        assert (answer.status_code, answer.headers["content-type"][:9]) == (status, "text/html"), answer.text
        return " ".join(re.sub(r"<[^>]*>", " ", answer.text).split())


@pytest.fixture
def visit_replica(context, serve_replica):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Visitor(serve_replica(), context.database))


@pytest.fixture
def visitor(visit_replica):
    return visit_replica()
