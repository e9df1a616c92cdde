import orjson
import pytest

from muster_model.groups.classification import Classification, Conflicting, classify
from muster_model.groups.membership import Assumption, Census, groups_of_each, members
from muster_model.groups.yaml_form import read_groups

NODE = "web1.example.com"
FACTS = {"os": {"family": "Debian", "release": {"full": "12.10"}}, "cpus": 4, "virtual": True, "disks": ["sda", "sdb"]}


def hierarchy_of(text):
    return read_groups(f"groups: {{{text}}}", "groups.yaml")


def groups_of(text):
    return groups_of_each(hierarchy_of(text), Census.of_node(NODE, {"pp_role": "web", "1.2.3": "x"}, FACTS))[NODE]


def given(text, answer=None, pin=""):
    found = classify(hierarchy_of(text), groups_of(text), answer or Classification(), pin)
    return {"environment": found.environment, **orjson.loads(found.document), "origins": orjson.loads(found.origins)}


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ("web*", True),
        ("WEB1.example.com, db1.example.com", True),
        ("db1.example.com", False),
        ("name ~ ^web[0-9]", True),
        ("facts.os.family = Debian and not facts.cpus < 4", True),
        ("facts.os.family = debian", False),
        ("facts.os.release.full > 12.9", True),
        ("facts.virtual = true and facts.disks = sdb and facts.disks.0 = sda", True),
        ("facts.virtual = 1", False),
        ("facts.absent != x and not facts.absent and facts.os", True),
        ('trusted.pp_role in (web, db) and trusted.extensions."1.2.3" = x', True),
        ("trusted.certname = web1.example.com and trusted.domain = example.com and trusted.hostname = web1", True),
        ("trusted.pp_zone", False),
    ],
)
def test_a_rule_tests_the_name_the_facts_and_the_certificate(rule, matches):
    assert groups_of(f"a: {{rule: '{rule}'}}") == (("a",) if matches else ())


def test_a_group_takes_only_its_parents_nodes_and_a_folder_only_its_childrens():
    assert groups_of(f"""
        db: {{rule: db*}}, under db: {{parent: db, rule: '*', pinned: [{NODE}]}},
        folder: {{}}, pinned: {{parent: folder, pinned: [{NODE}]}}, empty: {{parent: folder}}, bare: {{}}
    """) == ("folder", "pinned")


@pytest.mark.parametrize(
    ("rule", "certain", "possible"),
    [
        ("web*", {"web"}, {"web"}),
        ("facts.role = web", set(), {"web", "db"}),
        ("not facts.role = web", set(), {"web", "db"}),
        ("web* and facts.role != db", set(), {"web"}),
        ("web* or facts.role = web", {"web"}, {"web", "db"}),
        ("not (db* and facts.role)", {"web"}, {"web", "db"}),
    ],
)
def test_without_facts_it_is_known_who_is_in_whatever_they_claim_and_who_could_be(rule, certain, possible):
    hierarchy = hierarchy_of(f"a: {{rule: '{rule}'}}, b: {{parent: a, rule: '*'}}")
    found = [members(hierarchy, Census({"web": {}, "db": {}}, assumption))["b"] for assumption in Assumption]
    assert found == [certain, possible]


def test_a_child_inherits_and_its_own_values_win():
    found = given("""
        all: {rule: '*', environment: production, classes: {ntp: {server: a, burst: true}}, variables: {x: 1, y: 1}},
        web: {parent: all, rule: web*, environment: staging, classes: {ntp: {server: b}, '::Web': }, variables: {y: 2}}
    """)
    assert found.pop("origins") == {
        "groups": ["all", "web"],
        "classes": {"ntp": ["the group 'all'", "the group 'web'"], "web": ["the group 'web'"]},
        "environment": "the group 'web'",
    }
    assert found == {
        "environment": "staging",
        "classes": {"ntp": {"server": "b", "burst": True}, "web": {}},
        "parameters": {"x": 1, "y": 2},
    }


@pytest.mark.parametrize(
    ("first", "second", "subject"),
    [
        ("classes: {db: {key: !secret hunter2 }}", "classes: {db: {key: hunter3}}", "the parameter db::key"),
        ("variables: {x: 1}", "variables: {x: true}", "the variable $x"),
        ("environment: one", "environment: two", "environment"),
        ("environment: one, environment_trumps: true", "environment: two, environment_trumps: true", "environment"),
    ],
)
def test_a_conflict_names_both_groups_and_no_value(first, second, subject):
    with pytest.raises(Conflicting) as conflict:
        given(f"a: {{rule: '*', {first}}}, b: {{rule: '*', {second}}}")
    assert all(part in str(conflict.value) for part in ("the group 'a'", "the group 'b'", subject))
    assert "hunter" not in str(conflict.value)


def test_an_inherited_value_conflicts_with_a_siblings_own():
    with pytest.raises(Conflicting, match=r"the group 'a' and the group 'all' \(inherited by 'b'\) differ"):
        given("""
            all: {variables: {x: 1}}, a: {parent: all, rule: '*', variables: {x: 2}}, b: {parent: all, rule: '*'}
        """)


def test_equal_values_agree_and_one_that_any_group_marks_is_secret():
    found = given("a: {rule: '*', variables: {x: {k: v, l: w}}}, b: {rule: '*', variables: {x: !secret {l: w, k: v}}}")
    assert (found["parameters"], found["secrets"]) == ({"x": {"k": "v", "l": "w"}}, ["v", "w"])


@pytest.mark.parametrize(("trump", "chosen"), [("test", "test"), ("agent-specified", "")])
def test_an_environment_that_trumps_wins_and_a_pin_wins_over_all(trump, chosen):
    text = f"a: {{rule: '*', environment: live}}, b: {{rule: '*', environment: {trump}, environment_trumps: true}}"
    assert given(text, Classification("other"))["environment"] == chosen
    assert given(text.replace("true", "false"), pin="branch")["environment"] == "branch"


def test_the_classifier_adds_to_the_groups_and_conflicts_as_one_of_them():
    answer = Classification("", b'{"classes":{"db":null,"ntp":{"server":"a"}},"parameters":{"x":1}}')
    found = given("a: {rule: '*', classes: {ntp: {burst: true}}}", answer)
    assert (found["classes"], found["parameters"]) == ({"ntp": {"burst": True, "server": "a"}, "db": {}}, {"x": 1})
    assert found["origins"]["classes"]["db"] == ["the classifier"]
    with pytest.raises(Conflicting, match="the group 'a' and the classifier"):
        given("a: {rule: '*', variables: {x: 2}}", answer)


def test_groups_that_give_nothing_leave_a_node_as_it_was():
    assert classify(hierarchy_of("a: {rule: '*'}"), ("a",), Classification()).digest == ""
