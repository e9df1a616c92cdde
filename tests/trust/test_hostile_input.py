"""A node sends what would exhaust or confuse a service that runs under a memory cap."""

import time

import psutil
import pytest
import zstandard

from muster_agent.service.child import packed_report
from muster_gateway.facts import MOST_VALUES, read_object
from muster_orchestrator.bus.decoding import run_of
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.errors import Refused, Unavailable
from muster_proto.wire.envelope import ENVELOPE_LIMIT
from muster_proto.wire.packing import FACTS, REPORT, compress, pack
from tests.support.fleet import eventually
from tests.support.members import await_refusals

HEADROOM = 384 * 2**20


def bomb(size, told=True):
    compressor = zstandard.ZstdCompressor(1, write_content_size=told).compressobj(size)
    return b"".join([*(compressor.compress(bytes(2**20)) for _ in range(size >> 20)), compressor.flush()])


def list_of(key, entry, size):
    return compress(b'{"%s":[%s%s]}' % (key, (entry + b",") * (size // (len(entry) + 1) - 20), entry))


def beyond(bounds):
    """Documents by the words of their refusal."""
    return [
        ("expands to more than", bomb(2**30)),
        ("expands to more than", bomb(2**26, told=False)),
        ("expands to more than", pack({"a": "x" * bounds.size})),
        ("nest more than", compress(b'{"a":' * 10_000 + b"1" + b"}" * 10_000)),
        ("hold more than", compress(b"[" * bounds.size)),
        ("hold more than", list_of(b"resources", b"[]", bounds.size)),
        ("hold more than", list_of(b"resources", b"1", bounds.size)),
        ("hold more than", list_of(b"logs", b'"[{"', bounds.size)),
        ("not valid JSON", compress(b'{"a": "\0"}')),
        ("not valid JSON", compress(b'{"a": "\xff"}')),
    ]


@pytest.fixture
def capped(fleet):
    """The worker and the orchestrator may grow only a little, and must go on serving with no fault."""
    services = {name: (fleet.processes.find(name), len(fleet.logged(name))) for name in ("worker1", "orchestrator")}
    limits = psutil.Process().rlimit(psutil.RLIMIT_DATA)
    for process, _ in services.values():
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + HEADROOM, limits[1]))
    yield
    result = fleet.run("node1.example.com", status=None)
    for name, (process, seen) in services.items():
        process.rlimit(psutil.RLIMIT_DATA, limits)
        assert [line for line in fleet.logged(name)[seen:] if line["level"] == "error"] == []
    assert result["node1.example.com"]["status"] == "unchanged"


def test_facts_past_any_limit_are_refused_and_the_node_is_told_why(rogue, capped):
    for words, facts in (*beyond(FACTS), ("NUL", pack({"a\0": 1})), ("JSON object", pack([]))):
        failure = rogue.ask(facts=facts).failure
        assert (failure.cause, words in failure.message) == (messages.Failure.REFUSED, True), failure.message


def test_reports_past_any_limit_are_refused(fleet, rogue, capped):
    just_within = ("malformed at", list_of(b"resources", b"{}", REPORT.values))
    for words, details in (*beyond(REPORT), just_within):
        seen = len(fleet.logged("orchestrator"))
        rogue.publish(topology.REPORTS, rogue.to_orchestrator(messages.Report(run_id="bad", details=details)))
        await_refusals(fleet, "orchestrator", words, after=seen)


def test_an_oversized_envelope_is_refused(fleet, rogue, capped):
    seen = len(fleet.logged("worker1"))
    rogue.publish(topology.SCHEDULED, bytes(ENVELOPE_LIMIT + 1))
    await_refusals(fleet, "worker1", "past the limit", after=seen)
    with pytest.raises(Unavailable, match="larger than"):
        rogue.publish(topology.SCHEDULED, bytes(2**24 + 1))


def test_nul_in_a_reports_text_is_stored_as_text(fleet, rogue, capped):
    resource = {"ref": "File[\0]", "status": "changed", "cause": "drift", "events": [{"property": "\0"}]}
    report = messages.Report(run_id="nul", finished=time.time(), error="a\0b", details=pack({"resources": [resource]}))
    rogue.publish(topology.REPORTS, rogue.to_orchestrator(report))
    stored = eventually(lambda: [each for each in fleet.get("/reports")["items"] if each["run"] == "nul"])
    assert stored[0]["error"] == "a\ufffdb"


def test_a_gateway_counts_the_values_of_a_report_before_it_parses_them():
    with pytest.raises(Refused, match="hold more than"):
        read_object(b'{"logs":[%s[]]}' % (b"[]," * MOST_VALUES), "A report")


def test_an_agent_cuts_a_report_down_to_its_totals_rather_than_have_it_refused():
    details = {"counts": {"changed": 7}, "resources": [{"ref": "A[b]", "status": "changed"}] * REPORT.values}
    run = run_of("web1", messages.Report(run_id="large", details=packed_report(details)))
    assert (run.report.counts.changed, run.report.resources) == (7, [])
    assert "left out" in run.report.logs[0].message
