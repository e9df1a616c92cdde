"""The command line's client, with several orchestrators."""

import json
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from muster.errors import CommandError
from muster.local.processes import free_ports
from muster.operator.client import Client, ClientSettings, Unreachable


@pytest.fixture
def replica():
    """`replica(status)` starts one that always answers so, and lists its requests in `asked`."""
    with ExitStack() as servers:

        def start(status):
            class Handler(BaseHTTPRequestHandler):
                def answer(self):
                    self.rfile.read(int(self.headers.get("Content-Length", 0)))
                    server.asked.append(f"{self.command} {self.path}")
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(json.dumps({"detail": f"said {status}"}).encode())

                do_GET = do_POST = answer

            server = servers.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
            server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            servers.callback(server.shutdown)
            return server

        yield start


def absent():
    return f"http://127.0.0.1:{free_ports(['port'])['port']}"


def client_of(url, *spares):
    return closing(Client(ClientSettings(url, "token", spare_urls=spares)))


def test_a_question_goes_to_the_first_replica_that_answers_and_the_next_stays_there(replica):
    unwell, well = replica(503), replica(200)
    with client_of(absent(), unwell.url, well.url) as client:
        assert [client.get("/status"), client.get("/nodes")] == [{"detail": "said 200"}] * 2
    assert (unwell.asked, well.asked) == (["GET /api/v1/status"], ["GET /api/v1/status", "GET /api/v1/nodes"])


def test_a_change_goes_to_another_replica_only_if_it_cannot_have_arrived(replica):
    unwell, well = replica(503), replica(200)
    with client_of(absent(), unwell.url, well.url) as client, pytest.raises(Unreachable, match="said 503"):
        client.post("/jobs")
    assert (unwell.asked, well.asked) == (["POST /api/v1/jobs"], [])


def test_a_refusal_is_final(replica):
    refusing, well = replica(403), replica(200)
    with client_of(refusing.url, well.url) as client, pytest.raises(CommandError, match="said 403"):
        client.get("/audit")
    assert well.asked == []


def test_with_every_replica_away_each_is_named():
    first, second = absent(), absent()
    with client_of(first, second) as client, pytest.raises(Unreachable, match=f"(?s){first}.*{second}"):
        client.get("/status")
