import pytest

from muster_orchestrator.puppetdb.answers import answer_query
from muster_proto.errors import Refused
from tests.support.ledger import resource


def names(text):
    return [{"certname": name} for name in text.split()]


ANSWERS = {
    "nodes[certname] {}": names("db web1 web2"),
    "nodes[certname] { certname ~ '^web' and deactivated is null order by certname desc limit 1 }": names("web2"),
    "nodes[certname] { resources { type = 'Class' and title = 'Role::Web' } }": names("web1 web2"),
    "nodes[certname] { facts_timestamp > '2001-01-01T00:00:00Z' offset 2 }": names("web2"),
    'inventory[certname] { facts.os.family = "Debian" and !(facts.cpus < 4) }': names("web1"),
    "inventory[certname] { trusted.extensions.pp_role = 'db' or certname in ['web2'] }": names("db web2"),
    "inventory[facts.cpus] { certname != 'db' order by facts.cpus }": [{"facts.cpus": 2}, {"facts.cpus": 4}],
    "facts[value] { name = 'cpus' and certname in resources[certname] { tag = 'User' } }": [{"value": 16}],
    "fact_contents[path, value] { certname = 'db' and name = 'os' }": [{"path": ["os", "family"], "value": "RedHat"}],
    "resources[certname, parameters.port] { type = 'Member' and exported = true }": [
        {"certname": "web1", "parameters.port": 80}
    ],
    "resources[parameters] { type = 'User' }": [{"parameters": {"password": "[hidden]"}}],
    "resources[certname] { parameters.password = 'hunter2' }": [],
    "inventory[facts.os.family, count()] { group by facts.os.family }": [
        {"facts.os.family": "Debian", "count": 2},
        {"facts.os.family": "RedHat", "count": 1},
    ],
    "resources[certname] { parameters.password ~ '^hunt' or parameters.password > 'h' }": [],
    "nodes[certname] { " + " or ".join(f"certname = 'web{n}'" for n in range(2, 2000)) + " }": names("web2"),
    "nodes[certname] { " + "nodes { " * 30 + "certname = 'db'" + " }" * 31: names("db"),
    "inventory[certname] { "
    + " or ".join(f"facts.f{n}.a = 'x'" for n in range(99))
    + " or facts.os.family = 'RedHat' }": names("db"),
    "nodes[count()] { certname = 'none' }": [{"count": 0}],
    '["from", "nodes", ["extract", "certname", [">", ["fact", "cpus"], 2]]]': names("db web1"),
    '["from", "nodes", ["extract", ["certname"], ["in", "certname", ["extract", "certname", '
    '["select_resources", ["=", ["parameter", "port"], 80]]]]]]': names("web1"),
}
REFUSALS = {
    "packages {}": "not of 'packages'",
    "nodes { colour = 'red' }": "has no field 'colour'",
    "nodes { certname = }": "position 20",
    "reports[to_string(status, 'DAY')] {}": "takes times and numbers",
    "nodes { certname = 1 }": "must be compared with a string",
    "nodes { " + "certname = 'a' or (certname = 'b' and (" * 10 + "certname = 'c'" + "))" * 10 + " }": "16 levels",
    '["from", "facts", ["~>", "name", ["a"]]]': "must be compared with a string",
    '["from", "nodes", []]': "cannot answer",
    '["from"': "not JSON",
    "[" * 500 + "]" * 500: "nests too deep",
}


def test_common_queries_are_answered(ledger):
    ledger.enrol("web1", "web2", "silent")
    ledger.enrol("db", pp_role="db")
    web = [resource("Class", "Role::Web")]
    ledger.compile(
        "web1", web, exports=[resource("Member", "web1", port=80)], facts={"os": {"family": "Debian"}, "cpus": 4}
    )
    ledger.compile("web2", web, facts={"os": {"family": "Debian"}, "cpus": 2})
    user = [resource("User", "db", password="hunter2")]
    ledger.compile("db", user, secrets=["hunter2"], facts={"os": {"family": "RedHat"}, "cpus": 16})
    assert {query: ledger.read(answer_query, ledger.context.cipher, query) for query in ANSWERS} == ANSWERS


def test_what_cannot_be_answered_is_refused(ledger):
    for query, words in REFUSALS.items():
        with pytest.raises(Refused, match=words):
            ledger.read(answer_query, ledger.context.cipher, query)


def test_an_export_that_its_own_node_collects_is_one_row(ledger):
    ledger.enrol("web")
    key = resource("Sshkey", "web") | {"exported": True}
    ledger.compile("web", [key], exports=[key])
    answers = [
        ledger.read(answer_query, ledger.context.cipher, f"resources[{column}] {{}}")
        for column in ("exported", "count()")
    ]
    assert answers == [[{"exported": True}], [{"count": 1}]]


def test_a_node_cannot_send_its_own_trusted_facts(ledger):
    ledger.enrol("web")
    ledger.compile("web", facts={"trusted": {"certname": "db", "extensions": {"pp_role": "db"}}})
    queries = (
        "inventory[certname] { trusted.extensions.pp_role = 'db' or facts.trusted.certname = 'db' }",
        "facts[certname] { name = 'trusted' and value ~ 'db' }",
        "fact_contents[certname] { value = 'db' }",
        "fact_contents[certname] { path = ['trusted', 'certname'] and value = 'db' }",
    )
    assert [ledger.read(answer_query, ledger.context.cipher, query) for query in queries] == [[]] * 4


def test_more_keys_than_a_statement_takes_one_by_one_are_matched(ledger):
    ledger.enrol("web")
    ledger.compile("web", [resource("File", f"/{number}", size=number) for number in range(300)])
    for condition in (
        "parameters.size >= 100",
        "title ~ '/...'",
        "!(title in resources[title] { parameters.size < 100 })",
    ):
        query = f"resources[count()] {{ {condition} }}"
        assert ledger.read(answer_query, ledger.context.cipher, query) == [{"count": 200}]
