import json
import threading
from contextlib import closing

import pytest
from pika import BasicProperties
from sqlalchemy.exc import OperationalError

from muster.errors import CommandError
from muster.local.processes import free_ports
from muster.operator.client import Client
from muster.operator.deploying import deploy_folder
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.inventory import reports
from muster_orchestrator.server import serving
from muster_orchestrator.settings import Settings
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.amqp.broker import Broker
from muster_proto.amqp.bus import Bus
from muster_proto.fleet.enrolment import Application, join
from muster_proto.fleet.following import KeyFollower
from muster_proto.wire.envelope import ORCHESTRATOR, EnvelopeCodec
from muster_proto.wire.packing import pack
from tests.support.fleet import eventually, muster
from tests.support.shop import write_shop


@pytest.fixture(scope="module")
def service(broker, tmp_path_factory):
    """An orchestrator alone, whose API is on HTTPS and whose certificates are due for renewal from the start."""
    folder, address = tmp_path_factory.mktemp("server"), Broker(broker.addresses, broker.virtual_host())
    ports = free_ports(("port", "operator_port"))
    settings = Settings(
        folder, broker=address, broker_admin=broker.admin_url, operator_tls=True, certificate_days=0.25, **ports
    )
    with closing(bootstrap(settings, broker.issuer)) as context, serving(context) as orchestrator:
        context.write_operator_config(folder / "operator.toml")
        orchestrator.urls = [f"https://127.0.0.1:{settings.port}"]
        eventually(lambda: orchestrator.unready() is None)
        with closing(Client.from_file(folder / "operator.toml")) as orchestrator.api:
            yield orchestrator
    broker.remove(address.virtual_host)


def joined(service, folder, name):
    token = service.api.post("/join-tokens")["token"]
    return join(folder, Application(service.urls, name, token), threading.Event())


def test_a_node_renews_its_certificate_by_itself(service, tmp_path, monkeypatch):
    monkeypatch.setattr("muster_orchestrator.trust.members.RENEWAL_SECONDS", 0)
    member = joined(service, tmp_path, "renewing")
    codec = EnvelopeCodec(member.credentials)
    KeyFollower(service.urls, codec, member).check()
    old, new = member.credentials.identity, codec.credentials.identity
    assert (new.name, new.serial != old.serial) == ("renewing", True)


def test_malformed_reports_go_to_dead_letters_and_a_repeated_one_is_stored_once(service, tmp_path):
    member = joined(service, tmp_path, "reporting")
    codec, good = (
        EnvelopeCodec(member.credentials),
        messages.Report(run_id="good", finished=1, details=pack({"seconds": 1})),
    )
    bad = [
        messages.Report(run_id="no\0good"),
        messages.Report(run_id="a", finished=float("nan")),
        messages.Report(run_id="b", details=b"not zstd"),
        messages.Report(run_id="c", details=pack({"resources": [1]})),
        messages.Report(run_id="d", details=pack({"counts": {"drift": -1}})),
        messages.CompileRecord(node="reporting"),
    ]
    with closing(Bus(member.broker, member.credentials)) as bus:
        bus.start()
        assert bus.ready.wait(120)
        for message in (good, *bad, good):
            bus.publish(topology.REPORTS, codec.write(message, ORCHESTRATOR, seal_to=member.orchestrator_key)).result(
                120
            )
        bus.publish(topology.REPORTS, b"not an envelope").result(120)
    eventually(lambda: service.queue_depths()["dead-letters"] == len(bad) + 1)
    assert [report["run"] for report in service.api.get("/reports")["items"]] == ["good"]


def test_a_deploy_is_refused_when_no_worker_is_there_to_validate_it(service, tmp_path, monkeypatch):
    monkeypatch.setattr("muster_orchestrator.bus.sender.ABSENT_SECONDS", 0.1)
    with pytest.raises(CommandError, match="No worker is running"):
        deploy_folder(service.api, write_shop(tmp_path))
    assert service.api.get("/environments")["items"] == []


def operate(service, *arguments, status=0):
    return muster(*arguments, config=service.context.settings.state_dir / "operator.toml", status=status).stdout


@pytest.mark.usefixtures("logged")
@pytest.mark.parametrize("fault", [KeyError("hunter2"), OperationalError("", None, Exception("row too large"))])
@pytest.mark.slow
def test_a_report_that_meets_a_fault_stops_no_other_and_can_be_replayed(service, tmp_path, monkeypatch, fault):
    def store_reports(connection, cipher, runs):
        if any(run.run == "unlucky" for run in runs):
            raise fault
        return reports.store_reports(connection, cipher, runs)

    def runs():
        return [report["run"] for report in service.api.get("/reports", node=name)["items"]]

    name = type(fault).__name__.lower()
    member = joined(service, tmp_path, name)
    codec = EnvelopeCodec(member.credentials)
    service.api.post("/dead-letters/drop", {"all": True})
    monkeypatch.setattr("muster_orchestrator.bus.dead_letters.OWN_REPLAYS", 0)
    with monkeypatch.context() as broken, member.broker.channel(member.credentials) as channel:
        broken.setattr("muster_orchestrator.bus.inbox.store_reports", store_reports)
        for run in ("unlucky", "next"):
            report = messages.Report(run_id=run, finished=1, error="hunter2")
            body = codec.write(report, ORCHESTRATOR, seal_to=member.orchestrator_key)
            channel.basic_publish(*topology.REPORTS, body, BasicProperties(user_id=name))
        eventually(lambda: runs() == ["next"])
        listed = operate(service, "dead-letters", "--json")
        (letter,) = json.loads(listed)["dead_letters"]
        assert (letter["kind"], letter["sender"], letter["refused"]) == ("Report", name, False)
        assert type(fault).__name__ in letter["reason"]
        assert "hunter2" not in listed
        assert f"Kept {letter['id']}" in operate(service, "dead-letters", "replay", "--all", status=1)
    assert "Stored 1 message" in operate(service, "dead-letters", "replay", letter["id"])
    assert (runs(), service.api.get("/dead-letters")["items"]) == (["unlucky", "next"], [])


def test_what_a_worker_rejected_is_listed_once_however_often_it_is_asked_for_and_can_be_dropped(service, tmp_path):
    member = joined(service, tmp_path, "asking")
    service.api.post("/dead-letters/drop", {"all": True})
    with member.broker.channel(member.credentials) as channel:
        body = EnvelopeCodec(member.credentials).write(messages.CatalogRequest(), "role:worker")
        channel.basic_publish(*topology.SCHEDULED, body, BasicProperties(user_id="asking"))
    with member.broker.channel(service.codec.credentials) as channel:
        channel.basic_reject(eventually(lambda: channel.basic_get(topology.SCHEDULED.key)[0]).delivery_tag, False)
    (letter,) = eventually(lambda: service.api.get("/dead-letters")["items"])
    assert (letter["kind"], letter["sender"], letter["replayable"]) == ("CatalogRequest", "asking", False)
    assert service.api.get("/dead-letters")["items"] == [letter]
    assert "can't be replayed" in service.api.post("/dead-letters/replay", {"all": True})["kept"][0]["reason"]
    for body, words in (({}, "either ids or all"), ({"ids": [letter["id"], 999]}, "no dead letter 999")):
        with pytest.raises(CommandError, match=words):
            service.api.post("/dead-letters/drop", body)
    assert "Dropped 1 dead letter" in operate(service, "dead-letters", "drop", letter["id"])
    eventually(lambda: service.api.get("/status")["queues"]["dead-letters"] == 0)
