from types import SimpleNamespace

import pytest

from tests.support.catalogs import message, refusal


@pytest.mark.parametrize(
    ("definitions", "expression", "expected"),
    [
        ("function f($a, $b = $a + 1, *$c) { [$a, $b, $c] }", "f(1)", [1, 2, []]),
        ("function f($a, $b = $a + 1, *$c) { [$a, $b, $c] }", "f(1, undef, 3, 4)", [1, None, [3, 4]]),
        ("function f(*$c = 3) { $c }", "[f(), f(undef)]", [[3], [3]]),
        ("function f(String *$c) { $c }", "f(*['a', 'b'])", ["a", "b"]),
        ("function f() { [1, 2].each |$x| { return($x) } 5 }", "f()", 1),
        ("function size($x) { 'mine' }", "size('abc')", "mine"),
        ("function f($n) { if $n == 0 { 0 } else { 1 + f($n - 1) } }", "f(900)", 900),
        ("", "[1, 2, 3].map |$x| { if $x == 2 { next(9) } if $x == 3 { break() } $x }", [1, 9]),
        ("", "with(1) |$x, $y = 5, *$z| { [$x, $y, $z] }", [1, 5, []]),
        ("", "call('map', [1]) |$x| { $x + 1 }", [2]),
        ("", "Deferred('join', [[Deferred('upcase', ['a']), 'b'], '-']).call", "A-b"),
        ("", "Deferred('$facts', ['os', 'family']).call", "Debian"),
        ("", "[getvar('facts.os.family'), getvar('nope', 3)]", ["Debian", 3]),
        ("", "inline_epp('<%- |$a, $b = 2| -%><%= $a %>:<%= $b %>', { a => undef })", ":2"),
        ("", "'A' ? { 'a' => 'same', default => 'other' }", "same"),
        ("", "'É' ? { 'é' => 'same', default => 'other' }", "other"),
        ("", "{ 1 => 'i', 1.0 => 'f', true => 'b' }.values", ["i", "f", "b"]),
    ],
)
def test_evaluates(definitions, expression, expected):
    assert message(f"{definitions} notify {{ 'it': message => {expression} }}") == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("function f(Integer $n) { }\nf('1')", "site.pp:2:1: f(): parameter 'n' expects an Integer"),
        ("function f($n) { } f()", "needs a value for its parameter 'n'"),
        ("function f($n) { } f(1, 2)", "at most 1"),
        ("function f() >> String { 1 } f()", "The result of f()"),
        ("notice(uppcase('a'))", "Did you mean upcase?"),
        ("class a {\nbreak() } include a", "site.pp:2:1: break() has nothing to leave"),
        ("return(1)", "return() has nothing to leave"),
        ("$x = 3 ? { 1 => 2 }", "No option of this selector matches 3"),
        ("$x = inline_epp('<%- |$size| -%>', { sise => 1 })", "Did you mean size?"),
    ],
)
def test_refuses(code, cause):
    assert cause in refusal(code)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("function f() { f() } f()", "nested more than 1,000 deep"),
        ("function f() { [1].each |$x| { f() } } f()", "nested"),
        ("$t = '<%= inline_epp($t) %>' $x = inline_epp($t)", "nested"),
        ('$x = Integer[1, 40].reduce([1]) |$a, $n| { [$a, $a] } $y = "${x}"', "too many elements"),
        ('define d { d { "${title}x": } } d { "x": }', "nested more than 1,000 deep"),
        ('define d { d { ["${title}a", "${title}b"]: } } d { "x": }', "more than 100,000 resources"),
        ('$x = Integer[1, 99].reduce("ab") |$s, $n| { "${s}${s}" }', "longer than"),
        ('$x = Integer[1, 50000].reduce([]) |$a, $n| { [$a] } notify { "x": message => $x }', "nested too deeply"),
    ],
)
def test_runaway_code_meets_a_limit(code, cause):
    assert cause in refusal(code)


def test_text_that_looks_like_python_stays_text():
    text = '"""); __import__("os").abort() #{x} {0.__class__}'
    assert message(f"$t = '{text}' notify {{ 'it': message => \"${{t}}\" }}") == text


def test_a_template_with_a_sensitive_part_is_sensitive():
    code = "notify { 'it': message => inline_epp('a<%= Sensitive(1) %>') =~ Sensitive }"
    assert message(code) is True


QUERY = "notify { 'it': message => puppetdb_query('nodes {}') }"
STAND_IN = {"functions/puppetdb_query.pp": "function puppetdb_query($query) { ['stand-in'] }"}


def test_code_may_stand_in_for_puppetdb_query_where_there_is_no_fleet():
    assert message(QUERY, STAND_IN) == ["stand-in"]
    assert "needs a fleet" in refusal(QUERY)


def test_a_fleet_answers_puppetdb_query_whatever_the_code_defines():
    fleet = SimpleNamespace(query=lambda query: [query])
    assert message(QUERY, STAND_IN, inventory=fleet) == ["nodes {}"]
