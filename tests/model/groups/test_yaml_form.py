import pytest

from muster_model.errors import Refused
from muster_model.groups.yaml_form import read_groups, write_yaml

ALIASES = "".join(f"{n}: &{n} [{', '.join([f'*{chr(ord(n) - 1)}'] * 9)}], " for n in "bcdefghijk")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold one key"),
        ("groups:\n  a: {}\n  a: {}", "groups.yaml:3: 'a' is there twice"),
        ("groups:\n  a: [", "groups.yaml:2: "),
        ("groups: {1: {}}", "by its name, which is a string"),
        ("groups: {a/b: {}}", "no slash"),
        ("groups: {a: {class: [ntp]}}", "The group 'a': Object contains unknown field `class`"),
        ("groups: {a: {classes: ntp}}", "at `classes`"),
        ("groups: {a: {classes: [n-tp]}}", "'n-tp' is not the name of a class"),
        ("groups: {a: {rule: status = failed}}", "position 1: a rule tests name, facts.PATH or trusted.NAME"),
        ("groups: {a: {rule: 'name ~ \"(\"'}}", "not a regular expression"),
        ("groups: {a: {environment: my-branch}}", "not the name of an environment"),
        ("groups: {a: {environment_trumps: true}}", "needs an environment"),
        ("groups: {a: {variables: {facts: 1}}}", "can't be the name of a variable"),
        ("groups: {a: {variables: {x: {1: a}}}}", "each key must be a string"),
        ("groups: {a: {variables: {x: .nan}}}", "a finite number"),
        ("groups: {a: {variables: {x: [!secret b ]}}}", "only the whole of the variable $x"),
        ("groups: {a: {variables: &a {x: *a}}}", "nest 32 deep"),
        (f"groups: {{a: {{variables: {{a: &a [1], {ALIASES}}}}}}}", "100,000 values at most"),
        ("groups: {web: {}, a: {parent: webs}}", "needs its parent 'webs'. Did you mean 'web'?"),
        ("groups: {a: {parent: b}, b: {parent: a}}", "its own ancestor: a → b → a"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(Refused, match=r"^groups\.yaml") as refusal:
        read_groups(text, "groups.yaml")
    assert message in str(refusal.value)


def test_an_export_holds_no_secret_and_keeps_each_when_it_is_read_back():
    stored = read_groups("groups:\r\n  db:\r\n    variables: {key: !secret 0123 , day: 2030-01-01}\r\n", "first")
    exported = write_yaml({"groups": {"db": stored.groups["db"].shown().to_json()}})
    assert "0123" not in exported
    again = read_groups(exported, "second")
    assert again.with_secrets_of(stored).groups["db"].variables == {"key": {"$secret": "0123"}, "day": "2030-01-01"}
    with pytest.raises(Refused, match="is a secret that has no value yet"):
        again.with_secrets_of(read_groups("groups: {}", "none"))
