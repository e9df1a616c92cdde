import pytest

from muster_model.errors import Refused
from muster_model.puppetdb.saved import SavedNode
from muster_orchestrator.puppetdb.saved import SavedFleet

WEB = {"type": "Class", "title": "Web", "tags": ["web"], "parameters": {"port": 80}}
NODES = [
    SavedNode("a", facts={"cpus": 2, "disks": [{"size": 5}, {"size": 7}], "os": "x"}),
    SavedNode("b", facts={"cpus": 6, "os": "x", "a.b": 1}),
    SavedNode("c", environment="dev", facts={"cpus": "many", "os": "y"}),
]


@pytest.fixture(scope="module")
def fleet():
    return SavedFleet({node.name: node for node in NODES}, {"a": {"resources": [WEB], "edges": []}})


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("facts[count(), sum(value), avg(value), min(value), max(value)] { name = 'cpus' }", [(3, 8, 4, 2, 6)]),
        ("facts[count(), max(value)] { name = 'none' }", [(0, None)]),
        ("inventory[count(facts.disks)] {}", [(1,)]),
        ("inventory[facts.os, count()] { group by facts.os order by count }", [("y", 1), ("x", 2)]),
        ('inventory[certname] { facts.disks[1].size = 7 or facts."a.b" = 1 }', [("a",), ("b",)]),
        ("fact_contents[value] { path ~> ['disks', '.*', 'size'] }", [(5,), (7,)]),
        ("fact_contents[value] { path ~> ['^disk$', '.*', 'size'] }", []),
        ("fact_contents[value] { path = ['disks', 0, 'size'] }", [(5,)]),
        ("facts[name] { [certname, name] in fact_contents[certname, name] { value = 7 } }", [("disks",)]),
        ("facts[name] { fact_contents { value = 7 } }", [("disks",)]),
        ("environments { inventory { facts.os = 'y' } }", [("dev",)]),
        ("inventory[certname] { environments { name = 'dev' } }", [("c",)]),
        ("nodes[certname] { resources { tag in ['Web'] } and deactivated is null }", [("a",)]),
        ("resources[count()] { certname = 'a' }", [(1,)]),
    ],
)
def test_a_query_gives_its_rows(fleet, query, rows):
    assert [tuple(row.values()) for row in fleet.answer(query)] == rows


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("producers {}", "not of 'producers'"),
        ("reports {}", "only a fleet has"),
        ("facts[to_string(value, 'RN')] {}", "to_string takes 9, 0"),
        ('inventory[facts.disks.match("s.*")] {}', "can only be compared"),
        ("facts[sum(name)] {}", "takes numbers"),
        ("facts[sum()] {}", "takes one field"),
        ("facts[name, count()] {}", "must be in `group by`"),
        ("facts[name] { group by name order by value }", "ordered only by"),
        ("facts { [certname, name] in nodes[certname] {} }", "as many fields"),
        ("nodes { " + "!" * 5000 + "certname = 'a' }", "nests too deep"),
        ('["from", "resources", ["extract", [["function", "count"]], 5]]', "cannot answer"),
    ],
)
def test_what_cannot_be_answered_is_refused_by_name(fleet, query, words):
    with pytest.raises(Refused, match=words):
        fleet.answer(query)
