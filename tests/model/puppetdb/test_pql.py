import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster_model.puppetdb.errors import BadQuery
from muster_model.puppetdb.pql import parse_pql


@pytest.mark.parametrize(
    ("text", "ast"),
    [
        ("a = 1 or b = 2 and !c = 3", ["or", ["=", "a", 1], ["and", ["=", "b", 2], ["not", ["=", "c", 3]]]]),
        ("(a=1 or b=2)and c!~'x'", ["and", ["or", ["=", "a", 1], ["=", "b", 2]], ["not", ["~", "c", "x"]]]),
        ("a >= -4.1E-2", [">=", "a", -0.041]),
        ("latest_report? = true", ["=", "latest_report?", True]),
        ("a is not\n null", ["null?", "a", False]),
        ("a in []", ["in", "a", ["array", []]]),
        ("path = ['a', 0]", ["=", "path", ["a", 0]]),
        ("path ~> ['a', '.*']", ["~>", "path", ["a", ".*"]]),
        ("[a, b] in facts[a, b] {}", ["in", ["a", "b"], ["from", "facts", ["extract", ["a", "b"]]]]),
        ("a in inventory[a] {}", ["in", "a", ["from", "inventory", ["extract", ["a"]]]]),
        ("facts {}", ["subquery", "facts"]),
        ('facts."a b".c/d[0].match("x.*")<2', ["<", 'facts."a b".c/d[0].match("x.*")', 2]),
        ("ordering = 1 and index = 2", ["and", ["=", "ordering", 1], ["=", "index", 2]]),
        (r'a = "\n\u00e9\ud83d\ude00\"\\d\d"', ["=", "a", '\né😀"\\d\\d']),
        (r"a = 'it\'s \n'", ["=", "a", r"it's \n"]),
    ],
)
def test_a_condition_has_its_ast_form(text, ast):
    assert parse_pql(f"nodes {{ {text} }}") == ["from", "nodes", ast]


def test_functions_and_groups_go_inside_extract_and_paging_after_it():
    call = ["function", "to_string", "at", "DAY"]
    assert parse_pql(
        "reports[count(), to_string(at, 'DAY')] { group by to_string(at, 'DAY') order by a, b desc limit 1 }"
    ) == [
        "from",
        "reports",
        ["extract", [["function", "count"], call], ["group_by", call]],
        ["order_by", [["a", "asc"], ["b", "desc"]]],
        ["limit", 1],
    ]


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("", 1, "expected a name, found the end"),
        ("nodes", 6, "expected '[' or '{', found the end"),
        ("nodes { certname = }", 20, "a string, found '}'"),
        ("nodes { certname = web }", 20, "found 'web'"),
        ("nodes { a = 'b }", 13, "no closing quote"),
        ("nodes { a = 1 && b = 2 }", 15, "'and', "),
        ("nodes { order a }", 15, "expected 'by'"),
        ("nodes {} x", 10, "expected the end"),
        ("nodes { a = 99999999999999999999 }", 13, "too large"),
        ("nodes { a = 1.0e999 }", 13, "too large"),
        (r'nodes { a = "\ud800" }', 13, "surrogate"),
        ("nodes {" + "(" * 100, 47, "nest at most 40"),
    ],
)
def test_an_error_names_the_place_and_the_cause(text, position, cause):
    with pytest.raises(BadQuery) as refused:
        parse_pql(text)
    assert refused.value.position == position
    assert cause in refused.value.problem


@given(st.lists(st.sampled_from([*"{}[]()!=~,'\"\\. ", "a", "1", "in", "or", "is", "null", "group by", "limit"])))
def test_any_text_is_a_query_or_is_refused_with_a_place(words):
    text = "nodes {" + " ".join(words)
    try:
        outcome = parse_pql(text)[:2] == ["from", "nodes"]
    except BadQuery as error:
        outcome = 1 <= error.position <= len(text) + 1
    assert outcome
