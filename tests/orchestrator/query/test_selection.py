import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster_model.puppetdb.errors import BadQuery
from muster_model.targets.matching import matcher
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.query.parser import parse_query
from muster_orchestrator.query.selection import require_nodes
from muster_proto.errors import NotFound
from tests.support.ledger import changed, resource

MATCHES = {
    "*": "db1 new1 web1 web2",
    "web*": "web1 web2",
    "WEB1": "web1",
    "web[2-9], db1": "db1 web2",
    "name ~ '^web\\d$'": "web1 web2",
    "name in (web1, db*)": "db1 web1",
    "facts.os.family = Debian": "web1 web2",
    "facts.os.family != Debian": "db1 new1",
    "facts.os.family = 'Deb*'": "",
    "facts.os.family = Deb*": "web1 web2",
    "facts.os.release >= 9.10": "web1 web2",
    "facts.os.release < 12": "db1 web2",
    "facts.cpus > 4": "db1",
    "facts.cpus = 4.0": "web1",
    "facts.load <= 0.5": "web1",
    "facts.virtual = true": "web1",
    "facts.disks = sdb": "db1",
    "facts.disks.0 = sdb": "",
    'facts.nets."eth0.5".up = yes': "db1",
    "facts.nets": "db1",
    "not facts.os": "new1",
    "trusted.pp_role = database": "db1",
    "class = role::web": "web1 web2",
    "class = role::*": "db1 web1 web2",
    "resource = file[/etc/my file]": "db1",
    "resource = File[/etc/*]": "db1",
    "status = failed": "web2",
    "status = new": "new1",
    "status = stale": "db1",
    'nodes { resources { type = "Class" and title = "Role::Db" } }': "db1",
    'inventory[certname, facts.disks[0]] { facts.os.family ~ "}|Deb" } and not status = failed, new1': "new1 web1",
    "resources { order by certname desc limit 1 }": "web2",
    '["from", "facts", ["=", "name", "load"]]': "web1 web2",
    "drift > 0": "web1",
    "frozen = true": "web2",
    "environment = production and not (status = failed or db*)": "web1",
    "db1 or web* and status = failed": "db1 web2",
    "facts.os.family = \"x' OR '1'='1\"": "",
}


def test_targets_pick_nodes(ledger):
    ledger.enrol("web1", "web2", "new1")
    ledger.enrol("db1", pp_role="database")
    web = [resource("Class", "Role::Web")]
    ledger.compile(
        "web1", web, facts={"os": {"family": "Debian", "release": "12.4"}, "cpus": 4, "load": 0.25, "virtual": True}
    )
    ledger.compile("web2", web, facts={"os": {"family": "Debian", "release": "9.13"}, "cpus": 2, "load": 0.75})
    facts = {
        "os": {"family": "RedHat", "release": "9.2"},
        "cpus": 16,
        "disks": ["sda", "sdb"],
        "nets": {"eth0.5": {"up": "yes"}},
    }
    ledger.compile("db1", [resource("Class", "Role::Db"), resource("File", "/etc/my file")], facts=facts)
    ledger.report("web1", "changed", [changed("File[/a]", "drift")])
    ledger.report("web2", "failed")
    ledger.report("db1", at=1000.0)
    ledger.write(freeze, ["web2"], "why", "tester")
    assert {target: " ".join(ledger.select(target)) for target in MATCHES} == MATCHES


def test_a_fact_that_has_gone_no_longer_matches(ledger):
    ledger.enrol("a")
    ledger.compile("a", facts={"role": "web", "rack": 1})
    ledger.compile("a", facts={"rack": 2})
    assert [ledger.select(target) for target in ("facts.role", "facts.rack = 1", "facts.rack = 2")] == [[], [], ["a"]]


def test_a_target_that_matches_nothing_or_misspells_a_name_is_an_error(ledger):
    ledger.enrol("a")
    with pytest.raises(NotFound, match="No node matches"):
        ledger.read(require_nodes, "b*", 0)
    with pytest.raises(BadQuery, match="position 4: no node is named 'b'"):
        ledger.select("a, b")
    with pytest.raises(BadQuery, match="must give `certname`"):
        ledger.select("facts[name] {}")


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("", 1, "expected a name"),
        ("status = ", 10, "expected a value, found the end"),
        ("status = broken", 10, "a status is one of"),
        ("stauts = failed", 1, "Did you mean status"),
        ("os.family = Debian", 1, "write facts.os.family"),
        ("(a or b", 8, "expected `)`"),
        ("a, nodes { certname = }", 23, "expected"),
        ("a b", 3, "expected `and`"),
        ("a and and b", 7, "found 'and'"),
        ("facts.a = 'open", 11, "never closed"),
        ("facts.a ~ '('", 11, "not a regular expression"),
        ("facts.a ~ '(a{9999}){9999}'", 11, "too large"),
        ("facts.a > big", 11, "needs a number"),
        ("resource = nginx", 12, "Type[title]"),
        ("(" * 500, 52, "nest at most"),
        ("a\0", 2, "unexpected"),
    ],
)
def test_a_bad_query_names_the_position_of_its_error(text, position, words):
    with pytest.raises(BadQuery) as caught:
        parse_query(text)
    assert caught.value.position == position
    assert words in str(caught.value)


def test_a_regular_expression_that_runs_away_is_stopped(monkeypatch):
    monkeypatch.setattr("muster_model.puppetdb.patterns.PATTERN_SECONDS", 0.05)
    with pytest.raises(BadQuery, match="takes too long"):
        matcher(parse_query("name ~ '(a|aa)+$'"))("a" * 200 + "!")


PIECES = ["facts.a", "status", "resource", " and ", " not ", " in ", *"()=~!<>,'\"[]*\\ 1a{}"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_any_text_parses_or_is_refused_at_a_place_within_it(text):
    position = 1
    try:
        parse_query(text)
    except BadQuery as error:
        position = error.position
    assert 1 <= position <= len(text) + 1
