"""Whatever the decoders take, both databases can store. The rest is refused with a reason, and nothing else."""

import time
from collections import Counter
from contextlib import contextmanager

import orjson
import pytest

from muster_orchestrator.bus.decoding import run_of
from muster_orchestrator.inventory.facts import read_facts, store_facts
from muster_orchestrator.inventory.history import read_report
from muster_orchestrator.inventory.reports import store_report
from muster_orchestrator.jobs.store import note_reported
from muster_orchestrator.puppetdb.answers import answer_query
from muster_proto.errors import Refused
from muster_proto.messages import Report
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import compress, pack, unpack_facts
from tests.support.ledger import changed, resource
from tests.support.mutations import ROUNDS, chance, damaged_bytes, damaged_text, damaged_value

FACTS = {"os": {"family": "Debian", "release": {"major": "12"}}, "cpus": 4, "disks": ["sda", {"a.b": 0.5}], "vm": True}
DETAILS = {
    "version": 1,
    "seconds": 1.5,
    "error": None,
    "counts": {"changed": 1, "drift": 1, "pending": 1},
    "resources": [
        {**changed("File[/a]", "drift"), "type": "File", "title": "/a", "file": "site.pp", "line": 3, "message": "m"},
        changed("Service[b]", "flapping", "pending"),
    ],
    "flapping": ["Service[b]"],
    "logs": [{"level": "notice", "source": "File[/a]", "message": "changed"}],
    "timings": {"apply": 1.0},
}
TARGETS = [
    'web* or db1 and not (facts.os.family = "Debian")',
    "facts.cpus >= 4 and status = failed or drift > 0",
    "class = role::* or resource = File[/a] or trusted.pp_role != db",
    "name ~ '^web[0-9]+' and frozen = false and facts.disks and environment = production",
]
PQL = [
    "nodes[certname] { certname ~ '^web' and deactivated is null order by certname desc limit 1 offset 0 }",
    'inventory[facts.os.family, count()] { facts.cpus < 4 or certname in ["a", "b"] group by facts.os.family }',
    "facts[value] { name = 'cpus' and certname in resources[certname] { tag = 'file' and parameters.mode != 1 } }",
    "reports { end_time >= '2020-01-01T00:00:00Z' and !(status = 'failed') and events { property = 'content' } }",
]
AST = [
    ["from", "nodes", ["extract", ["certname"], ["and", [">", ["fact", "cpus"], 2], ["null?", "expired", True]]]],
    ["from", "facts", ["in", "certname", ["extract", "certname", ["select_resources", ["=", ["parameter", "a"], 1]]]]],
    ["from", "reports", [">=", "end_time", "2020-01-01"], ["order_by", [["end_time", "desc"]]], ["limit", 5]],
    ["from", "events", ["extract", [["function", "count"], "status"], ["~", "certname", "w"], ["group_by", "status"]]],
    ["from", "resources", ["or", ["not", ["=", "type", "File"]], ["in", "title", ["array", ["/a"]]]]],
    ["from", "catalogs", ["and", ["=", "certname", "web1"], ["subquery", "facts", ["=", "name", "vm"]]]],
]


class Tally(Counter):
    @contextmanager
    def trying(self, given):
        try:
            yield
        except Refused:
            self["refused"] += 1
        except Exception as error:
            error.add_note(f"The input was {given!r:.2000}")
            raise
        else:
            self["taken"] += 1


@pytest.fixture
def tally(ledger):
    ledger.enrol("web1", "db1")
    ledger.compile("web1", [resource("File", "/a", mode="0644")], facts=FACTS)
    ledger.report("web1", "changed", [changed("File[/a]")])
    counted = Tally()
    yield counted
    assert min(counted["taken"], counted["refused"]) > ROUNDS // 100, counted


def damaged_document(rng, document):
    return rng.choice(
        (
            lambda: pack(damaged_value(rng, damaged_value(rng, document))),
            lambda: compress(damaged_bytes(rng, orjson.dumps(document))),
            lambda: damaged_bytes(rng, pack(document)),
        )
    )()


def test_damaged_facts_are_stored_as_they_came_or_refused(context, tally):
    rng = chance()
    with context.database.write() as connection:
        for _ in range(ROUNDS // 2):
            packed = damaged_document(rng, FACTS)
            with tally.trying(packed):
                facts = unpack_facts(packed)
                store_facts(connection, context.cipher, "web1", facts, time.time())
                assert read_facts(connection, context.cipher, "web1")["facts"] == facts


def test_damaged_reports_are_stored_and_can_be_queried_or_are_refused(context, tally):
    rng = chance()
    with context.database.write() as connection:
        for number in range(ROUNDS // 2):
            report = Report(run_id=f"r{number}", job_ids=["j"], finished=time.time(), error="e", details=pack(DETAILS))
            content = damaged_bytes(rng, report.SerializeToString())
            if number % 4:
                report.details = damaged_document(rng, DETAILS)
                content = report.SerializeToString()
            with tally.trying(content):
                run = run_of("web1", parse(Report, content))
                if stored := store_report(connection, context.cipher, run):
                    note_reported(connection, run, stored.report)
                    orjson.dumps(read_report(connection, context.cipher, stored.report))
        # One node's odd report must not break a query of the whole fleet.
        for entity in ("reports", "events", "nodes"):
            assert orjson.dumps(answer_query(connection, context.cipher, f"{entity} {{}}")) != b"[]"


def test_damaged_targets_pick_nodes_or_are_refused(ledger, tally):
    rng = chance()
    for _ in range(ROUNDS // 2):
        target = damaged_text(rng, TARGETS)
        with tally.trying(target):
            assert set(ledger.select(target)) <= {"web1", "db1"}


def test_damaged_puppetdb_queries_are_answered_or_refused(ledger, tally):
    rng = chance()
    for number in range(ROUNDS):
        query = damaged_text(rng, PQL) if number % 2 else orjson.dumps(damaged_value(rng, rng.choice(AST))).decode()
        with tally.trying(query):
            orjson.dumps(ledger.read(answer_query, ledger.context.cipher, query))
