"""What is left to a member after it is revoked."""

import pytest

from muster_agent.service.journal import JobJournal
from muster_orchestrator.fleet_state import current_state
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet import enrolment
from muster_proto.pki.identity import Role
from muster_proto.wire.packing import pack
from tests.support.broker import issue
from tests.support.fleet import eventually
from tests.support.members import await_refusals

NODE = "node1.example.com"


def test_a_retired_node_is_cut_off_when_the_command_returns(fleet, enrol, holder):
    node = enrol("leaving")
    grants, request = dict(node.ask().catalog.grants), node.to_pool(messages.CatalogRequest(facts=pack({})))
    bus, seen = Bus(node.membership.broker, node.credentials), len(fleet.logged("worker1"))
    bus.start()
    try:
        assert bus.ready.wait(120)
        assert fleet.delete("/nodes/leaving")["delivered"]
        with pytest.raises(Unavailable), node.channel():
            pass
        eventually(lambda: not bus.ready.is_set())
    finally:
        bus.close()
    for ask in (lambda: list(node.client.blobs(list(grants), grants)), lambda: node.client.renew(b"")):
        with pytest.raises(Refused, match="revoked"):
            ask()
    number = current_state(fleet.context.database).number
    eventually(lambda: fleet.worker_metric("muster_worker_fleet_state") >= number)
    holder.publish(topology.ON_DEMAND, request, user_id=node.name)
    await_refusals(fleet, "worker1", "leaving is revoked", after=seen)


def test_the_last_holder_of_a_name_cannot_read_or_speak_for_the_next(fleet, enrol, holder):
    """The broker goes by the name alone, so it lets the old certificate in again, but not to the new queue."""
    old = enrol("reused")
    receipt = old.ask().catalog.receipt
    holder.publish(topology.inbox("reused"), b"left behind")
    fleet.delete("/nodes/reused")
    new, seen = enrol("reused"), len(fleet.logged("orchestrator"))
    assert new.take(new.membership.queue) == []
    answer = new.ask(receipt=receipt)
    assert (answer.WhichOneof("outcome"), answer.catalog.cached) == ("catalog", False)
    new.publish(topology.ON_DEMAND, new.to_pool(messages.CatalogRequest(facts=pack({}))))
    for guess in (old.membership.queue, topology.node_queue("reused", "0" * 32)):
        with pytest.raises(Unavailable, match="ACCESS_REFUSED") as refusal:
            old.take(guess)
        assert new.membership.queue_secret not in str(refusal.value)
    (answer,) = eventually(lambda: new.take(new.membership.queue))
    with pytest.raises(Refused, match="sealed to another key"):
        old.codec.read(answer, messages.CatalogAnswer)
    assert new.client.renew(b"").queue_secret == new.membership.queue_secret
    old.publish(topology.REPORTS, old.to_orchestrator(messages.Report(run_id="old")))
    await_refusals(fleet, "orchestrator", "reused is revoked", after=seen)


def test_each_successor_has_a_queue_that_none_before_it_knew(fleet, enrol):
    queues = []
    for _ in range(3):
        queues.append(enrol("again").membership.queue)
        fleet.delete("/nodes/again")
    assert (queues[0], len(set(queues))) == (topology.node_queue("again"), 3)


def test_a_successor_with_an_agent_of_the_first_release_finds_its_queue_under_the_plain_name(fleet, enrol, monkeypatch):
    enrol("older")
    fleet.delete("/nodes/older")
    monkeypatch.setattr(enrolment, "EnrolRequest", lambda csr, token, **_: messages.EnrolRequest(csr=csr, token=token))
    successor = enrol("older")
    assert successor.membership.queue == topology.node_queue("older")
    assert successor.ask().HasField("catalog")


@pytest.mark.parametrize("role", ["worker", "gateway"])
def test_a_revoked_service_gets_no_code_and_nodes_take_nothing_from_it(fleet, enrol, holder, role):
    service, seen = enrol("lost", role), len(fleet.logged(NODE))
    assert service.client.state()
    assert fleet.delete(f"/workers/{service.name}")["delivered"]
    with pytest.raises(Refused, match="revoked"):
        service.client.state()
    holder.publish(topology.inbox(NODE), service.codec.write(messages.CatalogAnswer(), NODE), user_id=service.name)
    await_refusals(fleet, NODE, f"{role}:lost is revoked", after=seen)


def test_a_certificate_that_the_database_does_not_know_gets_no_code(broker, fleet, enrol, tmp_path):
    """Nothing could revoke it."""
    worker = enrol("known", "worker")
    worker.codec.credentials = issue(broker.issuer, tmp_path / "unknown", Role.WORKER, "known")
    with pytest.raises(Refused, match="revoked or unknown"):
        worker.client.state()


def test_a_worker_cannot_put_itself_beyond_revocation_with_a_huge_state_number(tmp_path):
    journal = JobJournal(tmp_path / "orders.json")
    journal.learn(messages.NodeState(number=2**63), from_orchestrator=False)
    assert not journal.learn(messages.NodeState(number=5, revoked=["ab"]), from_orchestrator=True)
    assert JobJournal(tmp_path / "orders.json").state.revoked == ["ab"]
