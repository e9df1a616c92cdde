import pytest
import zstandard

from muster_model.fact_limits import FACTS_DEPTH_LIMIT, FACTS_LIMIT
from muster_proto.errors import Refused
from muster_proto.wire.packing import compress, pack, unpack_facts


def nested(depth):
    return {"a": nested(depth - 1) if depth > 1 else "x", "b": 1}


@pytest.mark.parametrize(
    "facts", [nested(FACTS_DEPTH_LIMIT), {"text": "[" * 100, 'a"[[': "\\", "": "]"}, {"path": "C:\\u0000"}]
)
def test_facts_within_the_limits_come_back_as_they_were(facts):
    assert unpack_facts(pack(facts)) == facts


@pytest.mark.parametrize(
    ("packed", "message"),
    [
        (pack(nested(FACTS_DEPTH_LIMIT + 1)), "nest more than"),
        (compress(b'{"a":' * 100_000), "not valid JSON"),
        (pack({"a": "\0"}), "NUL"),
        (pack({"a": "x" * FACTS_LIMIT}), "limit"),
        (zstandard.ZstdCompressor(write_content_size=False).compress(b"{}"), "limit"),
        (b"", "zstd"),
        (pack({"a": 1})[:-2], "zstd"),
    ],
    ids=range(7),
)
def test_facts_past_a_limit_are_refused(packed, message):
    with pytest.raises(Refused, match=message):
        unpack_facts(packed)
