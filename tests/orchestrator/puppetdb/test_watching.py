import time

import pytest

from muster_model.puppetdb.queries import read_query
from muster_model.reads import ReadSet
from muster_orchestrator.catalogs.views import HeldCatalogs
from muster_orchestrator.inventory.exports import take_outdated_collectors
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.puppetdb.answers import answer, answer_query
from muster_orchestrator.puppetdb.relations import View
from muster_orchestrator.puppetdb.watching import answer_and_watch, recheck_queries
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.trust.members import retire_node
from tests.support.ledger import changed, resource

WEBS = 'inventory[certname, facts.net.ip] { resources { type = "Class" and title = "Web" } }'
WEB = [resource("Class", "Web")]


def ask(ledger, query):
    return answer_and_watch(ledger.context.database, ledger.context.cipher, query)


def holds(ledger, given):
    return given.holds_while.items() <= ledger.state().topics.items()


def outdated(ledger):
    recheck_queries(ledger.context.database, ledger.context.cipher, time.time() + 60)
    ledger.state()
    return ledger.write(take_outdated_collectors, time.time() + 60)


@pytest.fixture
def fleet(ledger):
    ledger.enrol("web", "lb", "new")
    ledger.compile("web", WEB, facts={"net": {"ip": "1", "sent": 1}})
    ledger.compile("lb")
    return ledger


def compile_asker(ledger, query):
    given = ask(ledger, query)
    ledger.compile("lb", reads=ReadSet(queries=frozenset([query])))
    return given


def test_an_answer_holds_until_the_data_behind_it_changes(fleet):
    given = compile_asker(fleet, WEBS)
    fleet.compile("web", [*WEB, resource("File", "/f")], facts={"net": {"ip": "1", "sent": 2}})
    fleet.report("web")
    assert (bool(given.holds_while), holds(fleet, given), outdated(fleet)) == (True, True, [])
    changes = (
        lambda: fleet.compile("web", WEB, facts={"net": {"ip": "2"}}),
        lambda: fleet.compile("new", WEB),
        lambda: fleet.compile("new", []),
        lambda: fleet.write(retire_node, fleet.context.cipher, "web"),
    )
    for change in changes:
        change()
        assert (holds(fleet, given), outdated(fleet), outdated(fleet)) == (False, ["lb"], [])
        given = compile_asker(fleet, WEBS)
        assert holds(fleet, given)


def test_a_change_that_leaves_the_rows_as_they_were_runs_no_node(fleet):
    given = compile_asker(fleet, WEBS)
    fleet.compile("new", [resource("Class", "Db")])
    assert (holds(fleet, given), outdated(fleet)) == (False, [])


def test_an_answer_with_times_is_never_kept_and_only_its_other_fields_start_runs(fleet):
    query = 'nodes { resources { type = "Class" and title = "Web" } }'
    assert compile_asker(fleet, query).holds_while == {}
    fleet.compile("web", [*WEB, resource("Class", "Other")])
    fleet.report("web")
    assert outdated(fleet) == []
    fleet.compile("new", WEB)
    assert outdated(fleet) == ["lb"]


def test_a_query_that_no_node_asks_any_more_is_no_longer_watched(fleet):
    compile_asker(fleet, WEBS)
    watched = []
    for _ in range(2):
        list(apply_retention(fleet.context, time.time() + 2 * DAY))
        watched.append(bool(fleet.state().topics))
        fleet.compile("lb")
    assert watched == [True, False]


def test_code_sees_no_report_of_a_canary_unless_it_is_the_canarys_code(fleet):
    cipher, live = fleet.context.cipher, fleet.snapshot({"a": "1"})
    fleet.deploy({"a": "1"})
    for node in ("web", "lb"):
        fleet.compile(node, files=["a"])
        fleet.report(node, version=live)
    canary = fleet.snapshot({"a": "2"})
    fleet.deploy({"a": "2"}, Options(canary=1))
    fleet.report("web", "failed", [changed("File[/new]")], version=canary)
    queries = (
        'reports[status] { certname = "web" and latest_report? = true }',
        'nodes[latest_report_status] { certname = "web" }',
        "events[count()] {}",
    )

    def seen(ask):
        return [value for query in queries for row in fleet.read(ask, query) for value in row.values()]

    assert seen(lambda connection, query: answer_query(connection, cipher, query)) == ["unchanged", "unchanged", 0]
    pinned = seen(
        lambda connection, query: answer_query(connection, cipher, query, HeldCatalogs.of(connection, cipher, canary))
    )
    by_people = seen(lambda connection, query: answer(View(connection, cipher), read_query(query)))
    assert pinned == by_people == ["failed", "failed", 1]
