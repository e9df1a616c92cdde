import json

import pytest

from muster.migration.enterprise_groups import convert_groups
from muster_model.errors import Refused
from muster_model.groups.classification import Classification, classify
from muster_model.groups.membership import Census, groups_of_each

ROOT = "00000000-0000-4000-8000-000000000000"
EVERY = ["and", ["~", "name", ".*"]]


def group(name, rule=None, parent=ROOT, **fields):
    usual = {"id": name, "environment": "production", "environment_trumps": False, "serial_number": 1, "classes": {}}
    return usual | {"name": name, "parent": parent, **({"rule": rule} if rule else {}), **fields}


def convert(*groups, **options):
    return convert_groups(json.dumps([group("All Nodes", EVERY, id=ROOT), *groups]), "export.json", **options)


def test_a_usual_export_classifies_as_it_did():
    testing = ["or", ["and", ["=", ["trusted", "extensions", "pp_environment"], "test"]], ["=", "name", "web2"]]
    hierarchy, notes = convert(
        group("PE Infrastructure", classes={"puppet_enterprise": {"certificate_authority_host": "pe"}}),
        group("PE Agent", EVERY, "PE Infrastructure", classes={"puppet_enterprise::profile::agent": {}}),
        group("All Environments", EVERY, environment_trumps=True),
        group("Test", testing, "All Environments", environment="test", environment_trumps=True),
        group("Web", ["and", ["~", "name", "^web\\d"]], classes={"web": {"port": 80}}, variables={"tier": "front"}),
    )
    found = groups_of_each(hierarchy, Census({"web1": {}, "web2": {}, "db1": {"pp_environment": "test"}}, set))
    given = {node: classify(hierarchy, groups, Classification()) for node, groups in found.items()}
    assert [each.environment for each in given.values()] == ["production", "test", "test"]
    assert json.loads(given["web2"].document) == {"classes": {"web": {"port": 80}}, "parameters": {"tier": "front"}}
    assert hierarchy.groups["Test"].pinned == ["web2"]
    assert notes == [
        "Puppet Enterprise's own classes are left out: puppet_enterprise, puppet_enterprise::profile::agent"
    ]


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        (
            ["and", ["=", ["fact", "a"], 'x "*"'], [">=", ["fact", "b", 0], "2"]],
            r'facts.a = "x \"*\"" and facts.b.0 >= 2',
        ),
        (["not", ["or", ["=", ["fact", "a.b"], True], ["~", "name", "a"]]], 'not (facts."a.b" = "true" or name ~ "a")'),
        (["and", ["=", ["trusted", "certname"], "a"]], 'name = "a"'),
    ],
)
def test_a_rule_becomes_a_query(rule, query):
    assert convert(group("a", rule))[0].groups["a"].rule == query


def test_names_that_clash_or_hold_a_slash_are_changed():
    hierarchy, notes = convert(group("a/b", id="1"), group("a/b", id="2", environment="test"), group("c", parent="2"))
    assert hierarchy.lineages["c"] == ("All Nodes", "a-b (test)", "c")
    assert len(notes) == 2


def test_what_cant_be_carried_over_is_refused():
    with_data = group("a", config_data={"ntp": {"servers": ["secret"]}})
    with pytest.raises(Refused, match=r"ntp::servers in 'a'\. Move it to Hiera"):
        convert(with_data)
    assert "a" in convert(with_data, without_data=True)[0].groups
    with pytest.raises(Refused, match="The rule of 'a' has a path that is not known"):
        convert(group("a", ["=", ["trusted", "external", "x"], "y"]))
    with pytest.raises(Refused, match="is not Puppet Enterprise's list of groups"):
        convert_groups("{}", "export.json")
