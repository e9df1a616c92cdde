import pytest

from muster_language.code.node import Node
from tests.support.catalogs import by_reference, compiled, message, parameters, refusal


def test_defines_are_evaluated_after_the_site_a_level_at_a_time():
    code = """
    define leaf { notify { $title: } }
    define branch { leaf { "${title}1": } notify { $title: } }
    branch { 'a': }
    leaf { 'b': }
    notify { 'c': }
    """
    order = ["Branch[a]", "Leaf[b]", "Notify[c]", "Leaf[a1]", "Notify[a]", "Notify[b]", "Notify[a1]"]
    assert list(parameters(code)) == order


def test_a_parameter_comes_from_the_declaration_then_hiera_then_its_default():
    code = 'class c($a = 1, $b = 1, $c = "${a}${b}") { } class { c: a => 3, b => undef }'
    files = {"hiera.yaml": "version: 5", "data/common.yaml": "c::a: 2\nc::b: 2"}
    assert parameters(code, files) == {"Class[C]": {"a": 3, "b": 2, "c": "32"}}


def test_a_passed_reference_is_written_without_quotes():
    code = """
    define d($x) { notify { 'it': message => ["${x}", "${File['/a']}"] } }
    d { 'x': x => File['/a'] }
    """
    assert message(code) == ["File[/a]", "File['/a']"]


def test_a_parent_class_is_declared_first_and_lends_its_variables_and_defaults():
    code = """
    class p { $port = 80 File { mode => '0600' } }
    class c($listen = $p::port) inherits p { file { '/a': content => "${port}" } }
    include c
    """
    found = parameters(code)
    assert list(found) == ["Class[P]", "Class[C]", "File[/a]"]
    assert found["File[/a]"] == {"mode": "0600", "content": "80"}


def test_an_included_class_joins_the_stage_of_its_includer():
    code = "stage { 'early': } class a { include b } class b { } class { 'a': stage => 'early' }"
    result = compiled(code)
    assert {"source": "Stage[early]", "target": "Class[B]"} in result.catalog["edges"]
    assert by_reference(result)["Class[B]"]["parameters"] == {"stage": "early"}


def test_a_name_beats_a_regex_and_the_first_regex_beats_the_rest():
    code = r"""
    node /^web(\d)/ { notify { 'it': message => $1 } }
    node /web/ { notify { 'it': message => 'second' } }
    node 'WEB2.example.com' { notify { 'it': message => 'named' } }
    node default { notify { 'it': message => 'default' } }
    """
    names = ["web1.example.com", "web2.example.com", "db"]
    assert [message(code, node=Node(name)) for name in names] == ["1", "named", "default"]


def test_a_classifier_adds_classes_parameters_and_variables():
    node = Node("n", {"site": "fact"}, classes={"a": None, "b": {"x": 2}}, parameters={"site": "classifier"})
    found = parameters("class a { notify { 'it': message => $site } } class b($x = 1) { }", node=node)
    assert found == {"Class[B]": {"x": 2}, "Class[A]": {}, "Notify[it]": {"message": "classifier"}}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("class c(Integer $n) { }\nclass { 'c': n => '1' }", "site.pp:2:1: Class[C]: parameter 'n' expects an Integer"),
        ("define d(Optional[String] $x) { } d { 'a': }", "D[a] needs a value for its parameter 'x'"),
        ("define d($size = 1) { } d { 'a': sise => 2 }", "Did you mean size?"),
        ("define d(String $x = 'a') { } @d { 'a': x => 1 }", "parameter 'x' expects a String"),
        ("class c(String $x = 1) { } include c", "parameter 'x' expects a String"),
        ("class a($x = $y, $y = 1) { } include a", "$y, which has no value yet"),
        ("class a { } include a class { 'a': }", "only before it is first included"),
        ("class a inherits b { } class b inherits a { } include a", "inherits from itself"),
        ("class a { } class { 'a': stage => 'nope' }", "stage 'nope', which is not declared"),
        ("class a { }\nclass a { }", "site.pp:2:1: a is already defined at manifests/site.pp:1:1"),
        ("define d($require) { }", "is a metaparameter"),
        ("node 'web2.example.com' { }", "No node definition matches web1.example.com"),
    ],
)
def test_refuses(code, cause):
    assert cause in refusal(code)
