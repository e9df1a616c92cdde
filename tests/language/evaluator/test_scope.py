import pytest

from muster_language.code.node import Node
from tests.support.catalogs import compiled, message, refusal


def test_a_class_does_not_see_the_variables_of_its_includer():
    code = """
    $v = 'top'
    class inner { notify { 'it': message => [$v, $own, $outer::v] } }
    class outer { $v = 'outer' $own = 1 include inner }
    include outer
    """
    assert message(code) == ["top", None, "outer"]


def test_node_variables_reach_classes_and_templates_but_not_functions():
    code = """
    $v = 'top'
    function f() { $v }
    class c { notify { 'it': message => [$v, $::v, epp('m/t'), f()] } }
    node default { $v = 'node' include c }
    """
    assert message(code, {"modules/m/templates/t.epp": "<%= $v %>"}) == ["node", "top", "node", "top"]


def test_a_qualified_name_finds_inherited_variables_but_not_the_top_scope():
    code = "class p { $v = 1 } class c inherits p { } $t = 2 include c notify { 'it': message => [$c::v, $c::t] }"
    assert message(code) == [1, None]


def test_match_variables_end_with_their_conditional():
    code = """
    $found = 'abc' =~ /(b)/
    $inside = if 'q' =~ /(q)(x)?/ { [$0, $1, $2, $3] }
    $missed = 'x' =~ /(y)/
    notify { 'it': message => [$inside, $1] }
    """
    assert message(code) == [["q", "q", None, None], "b"]


def test_several_variables_take_values_from_an_array_a_hash_or_a_class():
    code = """
    class k($p = 5) { }
    include k
    [$a, [$b]] = [1, [2]]
    [$e, $f] = { 'f' => 4, 'e' => 3, 'g' => 0 }
    [$p] = Class['k']
    notify { 'it': message => [$a, $b, $e, $f, $p] }
    """
    assert message(code) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("$a = 1\n$a = 2", "site.pp:2:4: $a already has a value"),
        ("$kernel = 'x'", "$kernel is a fact"),
        ("$facts = {}", "facts"),
        ("[$a, $b] = [1]", "Cannot assign 1 values to 2 variables"),
    ],
)
def test_refuses(code, cause):
    assert cause in refusal(code)


def test_an_unknown_variable_is_undef_with_one_warning():
    result = compiled('[1, 2].each |$n| { notify { "n${n}${nope}": } }')
    assert [each.text.split(": ")[-1] for each in result.messages] == ["Unknown variable $nope"]


def test_strict_refuses_an_unknown_variable_and_suggests_a_near_one():
    assert "Did you mean $colour?" in refusal("$colour = 1 notice($color)", puppet=8)


def test_strict_refuses_a_repeated_hash_key():
    assert "twice" in refusal("$h = { 'a' => 1, 'a' => 2 }", puppet=8)


def test_trusted_data_comes_from_the_certificate_whatever_the_facts_say():
    node = Node("a.example.com", {"trusted": {"certname": "b"}, "environment": "x"}, {"pp_role": "web"})
    code = "notify { 'it': message => [$trusted['certname'], $trusted['extensions'], $environment] }"
    assert message(code, node=node) == ["a.example.com", {"pp_role": "web"}, "production"]
