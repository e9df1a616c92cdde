from dataclasses import fields

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from muster_language.errors import PuppetError, Source
from muster_language.syntax import nodes
from muster_language.syntax.parser import parse_manifest, parse_template

seeded = settings(max_examples=200, deadline=None, database=None)


def parse(text):
    return parse_manifest(Source("site.pp", text))


def shape(node):
    """A tree as text, without its places."""
    if isinstance(node, list | tuple):
        return f"[{' '.join(map(shape, node))}]"
    if not isinstance(node, nodes.Node):
        return str(node)
    parts = [shape(getattr(node, field.name)) for field in fields(node)[2:]]
    if len(parts) == 1 and not isinstance(node, nodes.HashLiteral | nodes.Interpolation):
        return "$" * isinstance(node, nodes.Variable) + parts[0]
    return f"{type(node).__name__}({' '.join(parts)})"


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("1 + 2 * 3 - 4", "(1 + (2 * 3)) - 4"),
        ("1 << 2 + 3 == 4 < 5", "((1 << (2 + 3)) == 4) < 5"),
        ("!$a in $b =~ $c * 2", "(((!$a) in $b) =~ $c) * 2"),
        ("-$a[1].f", "-(($a[1]).f)"),
        ("$a or $b and $c == 1 ? { 1 => 2 } + 3", "$a or ($b and ((($c == 1) ? { 1 => 2 }) + 3))"),
        ("$a ? 1 => 2 + 3", "$a ? { 1 => (2 + 3), }"),
        ("$a = $b = c -> d ~> e", "$a = ($b = ((c -> d) ~> e))"),
        ("include a, b notice [1]", "include(a, b); notice([1])"),
        ("::upCase(a)", "upcase(a)"),
        ("notice { a => 1 }", "notice({ a => 1 })"),
        ("$a.f(1) |$x| { 2 }", "f($a, 1) |$x| { 2 }"),
        ("Integer[1]('2')", "new(Integer[1], '2')"),
        ("f(a => 1, b => 2, 3, [type => function],)", "f({ a => 1, b => 2 }, 3, [{ 'type' => 'function' }])"),
        ("unless a { 1 } else { 2 }", "if !a { 1 } else { 2 }"),
        ('"${a[1]}$b"', '"${$a[1]}${$b}"'),
        ("[0x1F, 017, 1e3]", "[31, 15, 1000.0]"),
        ("type A = B { c => 1 }", "type A = Object[{ c => 1, parent => B }]"),
        ("node a.b, 1.2.3, {}", "node 'a.b', '1.2.3' {}"),
    ],
)
def test_two_spellings_give_one_tree(text, same):
    assert shape(parse(text).body) == shape(parse(same).body)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "@@file { a: if => 1, * => $h; default:; }",
            "ResourceDeclaration(file [ResourceBody(a [Attribute(if 1 False) Attribute(* $h False)])"
            " ResourceBody(default [])] exported)",
        ),
        ("class { a: }", "ResourceDeclaration(class [ResourceBody(a [])] regular)"),
        ("File { a => 1 }", "ResourceDefaults(File [Attribute(a 1 False)])"),
        ("File[a] { b +> 1 }", "ResourceOverride(Access(File [a]) [Attribute(b 1 True)])"),
        ("File <<| a == 1 |>> { b => 2 }", "Collector(File True Binary(== a 1) [Attribute(b 2 False)])"),
        ("function f(A[1] *$a = 2) >> B {}", "FunctionDefinition(f [Parameter(a Access(A [1]) 2 True)] B [])"),
    ],
)
def test_each_form_has_its_own_node(text, expected):
    assert shape(parse(text).body) == f"[{expected}]"


@pytest.mark.parametrize("suffix", ["[0]", " ? { 1 => 2 }"])
def test_what_follows_parentheses_is_placed_where_they_open(suffix):
    assert parse("(\n1)" + suffix).body.statements[0].start == 0


def test_nested_definitions_take_the_name_of_their_class():
    manifest = parse("class a inherits ::Base { class b { define cC {} } } define d {}")
    assert sorted(each.name for each in manifest.definitions) == ["a", "a::b", "a::b::cc", "d"]
    assert manifest.body.statements[0].parent == "base"


def test_a_template_has_parameters_only_if_it_opens_with_them():
    assert parse_template(Source("t", "a")).parameters is None
    assert parse_template(Source("t", "<% || %>a")).parameters == []
    template = parse_template(Source("t", "<%# c -%>\n<%- | $a | -%>\nb<%= { f() $a } %><%= { 1 => 2 } %>"))
    assert [each.name for each in template.parameters] == ["a"]
    assert shape(template.body) == "[b [Call(f [] None) $a] HashLiteral([[1 2]])]"


@pytest.mark.parametrize("text", ["", "\r\n", "# a", "/* a */"])
def test_a_file_with_no_code_is_an_empty_manifest(text):
    assert parse(text).body.statements == []


OPERATORS = ["or", "and", "<", "==", "<<", "+", "*", "=~", "in"]
"""From the loosest to the tightest."""
trees = st.recursive(st.integers(0, 9), lambda inner: st.tuples(st.sampled_from(OPERATORS), inner, inner))


def written(tree, loosest, gap):
    if isinstance(tree, int):
        return str(tree)
    operator, left, right = tree
    rank = OPERATORS.index(operator)
    text = gap.join([written(left, rank, gap), operator, written(right, rank + 1, gap)])
    return f"({text})" if rank < loosest else text


def expected_shape(tree):
    return str(tree) if isinstance(tree, int) else f"Binary({tree[0]} {' '.join(map(expected_shape, tree[1:]))})"


@seed(4)
@seeded
@given(trees, st.sampled_from([" ", "\n", "\r\n\t", " # c\n", " /* c */ "]))
def test_a_tree_written_with_the_fewest_parentheses_parses_back(tree, gap):
    assert shape(parse(written(tree, 0, gap)).body) == f"[{expected_shape(tree)}]"


PIECES = """$a a A 1 'a' " "${ /a/ @(E) E ( ) [ ] { } , ; : ? . | <| |> => = + - * ! @ -> <% <%= %> \\
    if else case class define node function type default include"""


@seed(5)
@seeded
@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"])), st.sampled_from([parse_manifest, parse_template]))
def test_any_run_of_tokens_parses_or_is_refused_at_a_place(pieces, parser):
    source = Source("site.pp", "".join(pieces))
    try:
        outcome = parser(source).source.path
    except PuppetError as error:
        outcome = str(error)
    assert outcome.startswith("site.pp")
