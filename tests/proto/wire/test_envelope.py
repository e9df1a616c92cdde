import random
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from muster_proto.errors import Refused
from muster_proto.messages import CatalogAnswer, CatalogRequest, Report, RunCommand
from muster_proto.pki.certificates import Issuer
from muster_proto.pki.identity import Role
from muster_proto.schema.envelope_pb2 import Envelope, Header
from muster_proto.wire.envelope import ENVELOPE_LIMIT, POOL, SENDERS

REQUEST = CatalogRequest(run_id="a plain secret")


@pytest.fixture
def node(member):
    return member(Role.NODE)


@pytest.fixture
def worker(member):
    return member(Role.WORKER)


def test_a_sealed_request_and_its_answer_are_readable_only_by_their_recipients(member, node, worker):
    body = node.write(REQUEST, POOL, seal_to=worker.seal_key.public)
    verified = worker.read(body, CatalogRequest, user="one")
    assert (verified.sender.name, verified.message) == ("one", REQUEST)
    answer = worker.answer(verified, CatalogAnswer(version="a plain secret"))
    assert node.read(answer, CatalogAnswer).header.answers == verified.header.id
    assert b"plain secret" not in body + answer
    with pytest.raises(Refused, match="sealed to another key"):
        member(Role.NODE).read(answer, CatalogAnswer)


def test_an_rsa_key_signs_too(member, worker):
    node = member(Role.NODE, key=rsa.generate_private_key(65537, 2048))
    assert worker.read(node.write(REQUEST, POOL), CatalogRequest).message == REQUEST


def test_each_kind_of_message_is_taken_from_its_roles_and_no_other(member, worker):
    for role in Role:
        sender = member(role)
        for kind, roles in SENDERS.items():
            body = sender.write(kind(), POOL)
            if role in roles:
                assert worker.read(body, kind).sender.role is role
            else:
                with pytest.raises(Refused, match="may not send"):
                    worker.read(body, kind)
    assert SENDERS[RunCommand] == (Role.ORCHESTRATOR,)
    assert SENDERS[CatalogAnswer] == (Role.WORKER,)


@pytest.mark.parametrize(
    ("written", "read", "message"),
    [
        ({"lifetime": -1}, {}, "has expired"),
        ({"lifetime": float("nan")}, {}, "has expired"),
        ({"recipient": "someone"}, {}, "another recipient"),
        ({"inbox": "../x"}, {}, "malformed id or inbox"),
        ({"message": Report()}, {}, "may not send"),
        ({}, {"user": "two"}, "another name"),
        ({}, {"user": ""}, "another name"),
    ],
)
def test_a_message_out_of_its_place_or_time_is_refused(node, worker, written, read, message):
    with pytest.raises(Refused, match=message):
        worker.read(node.write(**{"message": REQUEST, "recipient": POOL} | written), CatalogRequest, **read)


def test_foreign_expired_and_revoked_certificates_are_refused(member, node, worker):
    worker.read(node.write(REQUEST, POOL), CatalogRequest)
    worker.trust.revoked = frozenset({node.credentials.identity.serial})
    senders = {
        "not from this fleet": member(Role.NODE, by=Issuer.create()),
        "has expired": member(Role.NODE, lifetime=timedelta(hours=-1)),
        "is revoked": node,
    }
    for message, sender in senders.items():
        with pytest.raises(Refused, match=message):
            worker.read(sender.write(REQUEST, POOL), CatalogRequest)


def test_a_changed_header_breaks_the_signature(node, worker):
    envelope = Envelope.FromString(node.write(REQUEST, POOL, lifetime=-1))
    header = Header.FromString(envelope.header)
    header.expires += 1000
    envelope.header = header.SerializeToString()
    with pytest.raises(Refused, match="signature"):
        worker.read(envelope.SerializeToString(), CatalogRequest)


@pytest.mark.filterwarnings("ignore:Parsed a serial number")
def test_damage_anywhere_is_refused_and_raises_nothing_else(node, worker):
    body, dice = node.write(REQUEST, POOL, seal_to=worker.seal_key.public), random.Random(1)
    for place in range(len(body)):
        damaged = bytearray(body)
        damaged[place] ^= dice.randrange(1, 256)
        for content in (bytes(damaged), body[:place]):
            with pytest.raises(Refused):
                worker.read(content, CatalogRequest)


def test_a_newer_format_and_an_oversized_envelope_are_refused_by_name(worker):
    with pytest.raises(Refused, match="format 2"):
        worker.read(Envelope(format=2).SerializeToString(), CatalogRequest)
    with pytest.raises(Refused, match="past the limit"):
        worker.read(bytes(ENVELOPE_LIMIT + 1), CatalogRequest)
