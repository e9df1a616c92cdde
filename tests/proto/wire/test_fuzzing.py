"""Damage that the sender has signed, which gets past the check of the signature."""

import math
from collections import Counter

import orjson

from muster_proto.errors import Refused
from muster_proto.messages import CatalogRequest
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import sign
from muster_proto.schema.envelope_pb2 import Envelope, Header
from muster_proto.wire.envelope import POOL, _signed, parse
from muster_proto.wire.packing import Bounds, _from_node, pack
from tests.support.mutations import ROUNDS, chance, damaged_bytes, damaged_value


def test_a_damaged_envelope_that_its_sender_signed_is_read_as_that_senders_or_refused(member):
    node, worker, rng, outcomes = member(Role.NODE), member(Role.WORKER), chance(), Counter()
    request = CatalogRequest(run_id="run", facts=pack({"a": 1}), environment="production", receipt={"claim": b"c"})
    for number in range(ROUNDS * 2):
        envelope = parse(Envelope, node.write(request, POOL, seal_to=worker.seal_key.public if number % 2 else None))
        if number % 10 == 0:
            header = parse(Header, envelope.header)
            header.sent = rng.choice((math.inf, -math.inf, math.nan, 0, 1e300))
            envelope.header = header.SerializeToString()
        else:
            part = rng.choice(("header", "header", "payload", "certificate"))
            setattr(envelope, part, damaged_bytes(rng, getattr(envelope, part)))
        envelope.signature = sign(node.credentials.key, _signed(envelope.header, envelope.payload))
        try:
            verified = worker.read(envelope.SerializeToString(), CatalogRequest, user="one")
            worker.answer(verified, request)
        except Refused:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            assert (verified.sender.name, verified.sender.role, 0 <= verified.waited <= 3600) == (
                "one",
                Role.NODE,
                True,
            )
    assert min(outcomes["read"], outcomes["refused"]) > ROUNDS // 100


def depth_and_count(value):
    """An empty list or object counts twice, as it does in the text."""
    if not isinstance(value, dict | list):
        return 0, 1
    inner = [depth_and_count(entry) for entry in (value.values() if isinstance(value, dict) else value)] or [(0, 1)]
    return 1 + max(depth for depth, _ in inner), 1 + sum(count for _, count in inner)


def test_the_bounds_that_are_checked_on_the_text_are_those_of_its_value():
    rng, bounds, outcomes = chance(), Bounds("It", 2**20, 4, 14, takes_nul=True), Counter()
    for _ in range(ROUNDS):
        value = {"a": [1, "],[", {"b": ["\\", '"']}], "c": {"d": "", "e": [[0]]}}
        for _ in range(rng.randint(1, 4)):
            value = {"a": [], **damaged} if isinstance(damaged := damaged_value(rng, value), dict) else value
        depth, count = depth_and_count(value)
        try:
            taken = _from_node(pack(value), bounds) == orjson.loads(orjson.dumps(value))
        except Refused:
            taken = False
        assert taken == (depth <= bounds.depth and count - 1 <= bounds.values), value
        outcomes[taken] += 1
    assert min(outcomes[True], outcomes[False]) > ROUNDS // 100
