"""What someone can't do who holds the broker, with its key and every right in it."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from structlog.testing import capture_logs

from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.errors import Refused
from muster_proto.fleet.enrolment import Application, join
from muster_proto.schema.envelope_pb2 import Envelope, Header
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import pack
from tests.support.fleet import eventually
from tests.support.members import await_refusals

NODE, WORKER = "node1.example.com", "worker:worker1"


def header_of(body):
    return parse(Header, parse(Envelope, body).header)


def last_of(kind, bodies):
    return [body for body in bodies if header_of(body).kind == kind][-1]


def test_all_that_a_run_says_of_its_node_crosses_the_broker_sealed(fleet, holder):
    with holder.tap(NODE) as queue:
        fleet.run(NODE)
        bodies = holder.take(queue)
    sealed = {header.kind for header in map(header_of, bodies) if header.seal_key}
    assert sealed >= {"CatalogRequest", "CatalogAnswer", "CompileRecord", "Report"}
    assert {header.kind for header in map(header_of, bodies) if not header.seal_key} <= {"RunCommand", "FleetState"}
    with pytest.raises(Refused, match="sealed to another key"):
        holder.codec.read(last_of("CatalogAnswer", bodies), messages.CatalogAnswer, recipient=NODE)


def test_an_agent_that_awaits_a_catalog_takes_no_forged_altered_foreign_or_old_one(fleet, holder, rogue):
    with holder.tap(NODE, rogue.name) as queue:
        rogue.ask()
        foreign = last_of("CatalogAnswer", holder.take(queue))
        fleet.run(NODE)
        earlier = holder.take(queue)
        old, seen, planted = last_of("CatalogAnswer", earlier), len(fleet.logged(NODE)), fleet.sandbox(NODE) / "planted"
        worker = fleet.processes.find("worker1")
        worker.suspend()
        try:
            job = fleet.post("/jobs", {"target": NODE})["id"]
            asked = eventually(lambda: [h for h in map(header_of, holder.take(queue)) if h.kind == "CatalogRequest"])[0]
            file = {"type": "File", "title": str(planted), "parameters": {"content": "x"}}
            document = pack({"catalog": {"resources": [file]}, "sources": {}, "secrets": []})
            answer = messages.CatalogAnswer(state={"number": 2**60}, catalog={"document": document})
            forged = holder.codec.write(answer, NODE, seal_to=asked.reply_key, answers=asked.id)
            relabelled = parse(Envelope, forged)
            relabelled.certificate = parse(Envelope, old).certificate
            holder.publish(topology.inbox(NODE), forged)
            holder.publish(topology.inbox(NODE), relabelled.SerializeToString(), old, foreign, user_id=WORKER)
            await_refusals(fleet, NODE, "may not send", "signature is not", "another recipient", after=seen)
            assert "run_finished" not in [line["event"] for line in fleet.logged(NODE)[seen:]]
        finally:
            worker.resume()
    eventually(lambda: fleet.get(f"/jobs/{job}")["state"] == "succeeded")
    assert not planted.exists()


def test_a_command_that_the_broker_plays_again_or_to_another_node_runs_nothing(fleet, holder, rogue):
    with holder.tap(NODE) as queue:
        fleet.run(NODE)
        command = last_of("RunCommand", holder.take(queue))
    seen = len(fleet.logged(NODE))
    holder.publish(topology.inbox(NODE), command, command, user_id="orchestrator:main")
    run = fleet.run(NODE)[NODE]["run"]
    assert [line["run_id"] for line in fleet.logged(NODE)[seen:] if line["event"] == "run_started"] == [run]
    with pytest.raises(Refused, match="another recipient"):
        rogue.codec.read(command, messages.RunCommand)


def test_the_brokers_certificate_cannot_stand_in_for_the_orchestrators(fleet, holder, tmp_path):
    """It is from the same CA and for the same host, so TLS alone would take it."""
    stop, posted = threading.Event(), []

    class Posing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(holder.credentials.ca)
            stop.set()

        def do_POST(self):
            posted.append(self.path)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(holder.credentials.folder / "certificate.pem", holder.credentials.folder / "key.pem")
    with HTTPServer(("127.0.0.1", 0), Posing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        application = Application([f"https://127.0.0.1:{server.server_port}"], "new", fleet.context.join_token())
        with capture_logs() as logs:
            assert join(tmp_path / "new", application, stop) is None
        server.shutdown()
    assert posted == []
    assert "that of broker:holder" in json.dumps(logs)
