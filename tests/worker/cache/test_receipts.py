import pytest

from muster_proto.messages import Failure
from muster_proto.wire.sealing import make_secret
from tests.support.worker import Asker

SITE = "manifests/site.pp"
CODE = {SITE: "notify { \"${facts['os']['name']} ${facts['absent']}\": }"}
COLLECTOR = {SITE: "Notify <<| |>>"}


def export(title, **more):
    return {"type": "Notify", "title": title, "tags": ["notify"], "certname": "other.example.com", **more}


def test_only_the_facts_that_were_read_void_a_receipt_and_the_record_names_them(origin, worker, node):
    origin.deploy(CODE)
    node.facts = {"os": {"name": "Debian", "release": "12"}, "uptime": 1}
    assert node.ask(worker) == "compiled"
    node.facts = {"os": {"name": "Debian", "release": "13"}, "uptime": 2}
    assert node.ask(worker) == "unchanged"
    node.facts["absent"] = "here"
    assert (node.ask(worker), node.record.why) == ("compiled", ["the fact absent changed"])
    del node.facts["absent"]
    assert (node.ask(worker), node.notices) == ("cached", ["Debian "])


def test_a_receipt_outlives_deploys_that_it_did_not_read_and_names_the_file_that_ends_it(origin, new_worker, node):
    origin.deploy({SITE: ""})
    assert node.ask(first := new_worker()) == "compiled"
    origin.deploy({SITE: "", "README": "new"})
    assert node.ask(new_worker()) == "unchanged"
    origin.deploy({SITE: "notify { 'new': }"})
    assert (node.ask(first), node.record.why) == ("compiled", [f"the file {SITE} changed"])


def test_a_receipt_serves_only_its_own_node_certificate_and_pool(origin, new_worker, worker, node):
    origin.deploy({SITE: "notify { $trusted['certname']: }"})
    node.ask(worker)
    for name in ("db1.example.com", "web1.example.com"):
        other = Asker(origin, name)
        other.receipt = node.receipt
        assert (other.ask(worker), other.notices) == ("compiled", [name])
    origin.secret = make_secret()
    assert node.ask(new_worker()) == "compiled"


@pytest.mark.parametrize("part", ["claim", "reads"])
def test_a_tampered_receipt_is_ignored(origin, new_worker, node, part):
    origin.deploy({SITE: ""})
    node.ask(worker := new_worker(cache_mb=0))
    origin.deploy({SITE: "", "README": "new"})
    setattr(node.receipt, part, getattr(node.receipt, part)[:-1])
    assert node.ask(worker) == "compiled"


def test_a_receipt_shows_neither_names_nor_values(origin, worker, node):
    origin.deploy(CODE)
    node.facts = {"os": {"name": "Debian"}}
    node.ask(worker)
    assert not any(text in node.receipt.SerializeToString() for text in (b"Debian", b"absent", b"site.pp"))


def test_a_new_cache_epoch_voids_every_receipt(origin, worker, node):
    origin.deploy({SITE: ""})
    node.ask(worker)
    origin.fleet.cache_epoch, origin.fleet.number = 1, origin.fleet.number + 1
    assert node.ask(worker) == "compiled"


def test_a_catalog_that_reads_the_clock_gets_no_receipt_and_the_record_says_why(origin, worker, node):
    origin.deploy({SITE: "notify { String(Timestamp()): }"})
    assert [node.ask(worker), node.ask(worker)] == ["compiled", "compiled"]
    assert not node.answer.catalog.HasField("receipt")
    assert node.record.why[0].startswith("uncacheable: ")


def test_a_changed_export_voids_its_collectors_receipts_and_a_new_revision_alone_does_not(origin, worker, node):
    origin.deploy(COLLECTOR)
    origin.export([export("one")])
    assert (node.ask(worker), node.notices) == ("compiled", ["one"])
    origin.export([export("one")])
    assert node.ask(worker) == "unchanged"
    origin.export([export("one"), export("two")])
    assert (node.ask(worker), node.record.why) == ("compiled", ["the exported Notify resources changed"])


def test_without_the_store_exports_come_from_a_current_copy_or_the_compile_fails(origin, worker, node):
    origin.deploy(COLLECTOR)
    origin.export([export("one")])
    node.ask(worker)
    origin.up = False
    assert node.ask(worker) == "unchanged"
    worker.state.mark_unconfirmed()
    assert (node.ask(worker), node.answer.failure.cause) == ("failed", Failure.UNAVAILABLE)
    assert "site.pp:1" in node.answer.failure.message


def test_a_collector_is_told_the_secrets_in_its_catalog_and_no_others(origin, worker, node):
    origin.deploy({SITE: "Notify <<| title == 'one' |>>"})
    rows = [export(title, parameters={"message": f"pw-{title}"}, secrets=[f"pw-{title}"]) for title in ("one", "two")]
    origin.export(rows)
    node.ask(worker)
    assert node.document["secrets"] == ["pw-one"]
