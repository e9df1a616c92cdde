import time

import pytest
from sqlalchemy import delete, insert, select, update

from muster_model.bundles import Bundler
from muster_model.catalog import CatalogContent
from muster_orchestrator.bus.decoding import compile_of
from muster_orchestrator.catalogs.bundles import held_digests
from muster_orchestrator.catalogs.converting import convert_stored_nodes
from muster_orchestrator.catalogs.publishing import read_published, seal_content
from muster_orchestrator.catalogs.records import read_content, read_state, store_compile
from muster_orchestrator.catalogs.recovery import RECOVERY_TASK
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.retention import BUNDLE_SECONDS, apply_retention
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import count_rows
from muster_proto.errors import Unavailable
from muster_proto.messages import Compilation, CompileRecord
from muster_proto.wire.packing import pack
from muster_worker.fleet.bundles import RecordTrimmer
from tests.support.ledger import resource

READS = dict.fromkeys(("facts", "fact_hashes", "files", "exports", "queries", "uncacheable", "probes"), ())


def catalog_of(node):
    files = [resource("File", f"/f{number}", content="same") for number in range(200)]
    return {"name": node, "resources": [*files[:50], resource("Host", node), *files[50:]], "edges": []}


def record_of(node):
    document = pack({"catalog": catalog_of(node), "sources": {}, "secrets": []})
    compilation = Compilation(digest=node, document=document, exports=pack([]), secrets=pack([]), reads=pack(READS))
    return CompileRecord(
        node=node, requested=time.time(), environment="production", version="v", facts=pack({}), compilation=compilation
    )


@pytest.fixture
def trimmer(ledger):
    return RecordTrimmer(lambda digests: ledger.write(held_digests, ledger.context.cipher, digests))


@pytest.fixture
def send(ledger, trimmer):
    """Takes a node's record from a worker to the store, and gives the number of bundles in it."""
    bundler = Bundler()

    def send(node):
        ledger.enrol(node)
        trimmer.trim(record := record_of(node))
        ledger.write(store_compile, ledger.context.cipher, compile_of(record, bundler))
        trimmer.confirm()
        return len(record.bundled.bundles)

    return send


def test_a_record_carries_only_what_is_new_and_a_node_adds_only_its_own_bundles(ledger, send):
    whole, _, shared, trimmed = map(send, "abcd")
    stored = ledger.read(count_rows, tables.bundles)
    assert (whole, trimmed, send("e"), ledger.read(count_rows, tables.bundles)) == (0, 2, 2, stored + 2)
    assert shared > 2
    for node in "abcde":
        assert ledger.read(read_content, ledger.context.cipher, node).catalog == catalog_of(node)
    assert (ledger.select("resource = File[/f7]"), ledger.select("resource = Host[d]")) == (list("abcde"), ["d"])


def test_a_catalog_whose_bundles_are_lost_is_compiled_again(ledger, send):
    for node in "abc":
        send(node)
    ledger.write(lambda connection: connection.execute(delete(tables.bundles)))
    send("d")
    assert ledger.read(read_state, "d") is None
    tasks = ledger.read(lambda connection: connection.execute(select(*tables.tasks.c["kind", "content"])).all())
    assert [(kind, content["nodes"]) for kind, content in tasks] == [(RECOVERY_TASK, ["d"])]


def test_records_stay_whole_while_the_orchestrator_has_not_answered():
    def refuse(_):
        raise Unavailable("down")

    trimmer = RecordTrimmer(refuse)
    for node in "ab":
        trimmer.trim(record := record_of(node))
        trimmer.confirm()
        assert (bool(record.compilation.document), record.HasField("bundled")) == (True, False)


def test_a_bundle_goes_a_while_after_its_last_node_has_dropped_it(ledger):
    ledger.enrol("a", "b")
    for node in "ab":
        ledger.compile(node, [resource("File", "/old")])
    sizes = []
    for node, later in (("a", 2 * BUNDLE_SECONDS), ("b", 0), ("b", 2 * BUNDLE_SECONDS)):
        ledger.compile(node, [resource("File", "/new")])
        list(apply_retention(ledger.context, time.time() + later))
        sizes.append(ledger.read(count_rows, tables.listings))
    assert sizes == [2, 2, 1]
    assert ledger.read(read_content, ledger.context.cipher, "b").resources == [resource("File", "/new")]


def test_whole_catalogs_of_an_earlier_format_are_converted_with_what_others_see_of_them(ledger):
    cipher, export = ledger.context.cipher, resource("Host", "a")
    ledger.enrol("a")
    ledger.compile("a", exports=[export], facts={"role": "web"})
    new = CatalogContent(catalog_of("a"), [], ["hunter2"], {}, {"File[/f1]": ["content"]})
    old = CatalogContent({"resources": [resource("File", "/old")]}, [export])
    sealed = {"sealed": seal_content(cipher, "a", new), "published": seal_content(cipher, "a", old)}
    with ledger.context.database.write() as connection:
        for table in (tables.bundles, tables.listings, tables.node_bundles, tables.fact_groups):
            connection.execute(delete(table))
        connection.execute(update(tables.catalogs).values(exports_held=True, **sealed))
        connection.execute(insert(tables.unconverted).values(node="a"))
    convert_stored_nodes(ledger.context.database, cipher)
    assert (ledger.read(read_content, cipher, "a"), ledger.read(read_published, cipher, "a")) == (new, old)
    assert ledger.select("facts.role = web and resource = File[/f1]") == ["a"]
    titles = ledger.read(answer_query, cipher, "resources[title] { order by title }")
    assert titles == [{"title": "/old"}, {"title": "a"}]
