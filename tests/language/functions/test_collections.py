import pytest

from muster_language.errors import PuppetError


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("[undef, '', {}, Sensitive(''), 0, [undef]].map |$x| { $x.empty }", [True] * 4 + [False] * 2),
        ("['é'.length, { a => 1 }.size, Binary('YWI=').length]", [1, 1, 2]),
        ("$h = { 1 => a, 1.0 => b, [true] => c } [$h.keys, $h.values]", [[1, 1.0, [True]], ["a", "b", "c"]]),
        ("flatten(1, [[2], { a => [3] }], undef)", [1, 2, {"a": [3]}, None]),
        ("join([1, [2.0, []], undef, { a => b }], '-')", '1-2.0---{"a"=>"b"}'),
        ("unique([1, 1.0, true, a, 'A', 1, [1], [1]])", [1, 1.0, True, "a", "A", [1]]),
        ("unique('aAba') |$c| { $c.upcase }", "ab"),
        ("unique({ a => 1, b => 2, c => 1 }).map |$x| { $x }", [[["a", "c"], [1]], [["b"], [2]]]),
        ("[index([true, 1.0], 1), index([a], 'A'), index({ k => v }, v), index(abc, /c/)]", [1, None, "k", 2]),
        ("{ a => 1, b => 2 }.index |$value| { $value > 1 }", "b"),
        ("[sort([b, 'C', a]), sort([2, 1.5]), sort([[2], [1, 3]])]", [["C", "a", "b"], [1.5, 2], [[1, 3], [2]]]),
        ("sort([bb, a, cc, d]) |$x, $y| { $x.length - $y.length }", ["a", "d", "bb", "cc"]),
        ("sort(bca)", "abc"),
        ("[compare(a, 'B'), compare(a, 'B', false), compare(1, 1.0), compare(Timespan(2), 1)]", [-1, 1, 0, 1]),
        ("[max(1, 2.5), min([3, 2]), max('9', '10'), min(a, 'B'), max(9, '10')]", [2.5, 2, "10", "B", "10"]),
        ("max(aa, b) |$x, $y| { compare($x.length, $y.length) }", "aa"),
        ("[abs(-2), abs('-1.5'), ceiling(-1.5), floor('1e1'), round(2.5), round(-2.5)]", [2, 1.5, -1, 10, 3, -3]),
        (
            "[['1.10', '1.9'], ['1.09', '1.1'], ['1-1', '1.1'], ['1a', '1A']].map |$v| { versioncmp(*$v) }",
            [1, -1, -1, 0],
        ),
        ("[versioncmp('1.0', '1'), versioncmp('1.0', '1', true)]", [1, 0]),
        ("[{ a => [1, { b => 2 }] }.dig(a, -1, b), [1].dig(5, a), dig(undef, a)]", [2, None, None]),
        ("{ a => { 'b.c' => [false] } }.get('a.\"b.c\".0', 1)", False),
        ("{ a => undef }.get('a.b', 1)", 1),
        ("[[]].get('0.a') |$e| { [$e.issue_code, $e.details[walked_path]] }", ["EXPECTED_INTEGER_INDEX", [0, "a"]]),
    ],
)
def test_collection_functions_give_puppets_results(session, code, expected):
    assert repr(session.evaluate(code)) == repr(expected)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("[1, 2].each |$x| { if $x == 2 { fail() } break() }", [1, 2]),
        ("{ a => 1 }.map |$pair| { $pair }", [["a", 1]]),
        ("[a].map |$i, $x = 1| { [$i, $x] }", [[0, "a"]]),
        ("5.map |$x| { if $x == 1 { next(a) } if $x == 3 { break() } $x }", [0, "a", 2]),
        ("{ a => 0, b => undef }.filter |$k, $v| { $v }", {"a": 0}),
        ("abc.filter |$i, $c| { $i != 1 }", ["a", "c"]),
        ("[[].reduce |$m, $x| { 1 }, [1].reduce(undef) |$m, $x| { [$m, $x] }]", [None, [None, 1]]),
        ("Integer[1, 9].reduce |$m, $x| { if $x > 3 { break() } $m + $x }", 6),
        ("[[].all |$x| { false }, [0, ''].all |$x| { $x }, [undef].any |$x| { $x }]", [True, True, False]),
        ("{ a => 1, b => 1 }.group_by |$k, $v| { $v }", {1: [["a", 1], ["b", 1]]}),
        ("[a, b, c].partition |$i, $x| { $i == 1 }", [["b"], ["a", "c"]]),
        ("[with(1, 2) |$a, $b| { $b }, undef.then |$x| { 1 }, false.lest || { 1 }]", [2, None, False]),
        ("[1, 2, 3].slice(2)", [[1, 2], [3]]),
        ("{ a => 1 }.slice(2) |$x, $y| { if $y != [] { fail() } }", {"a": 1}),
        ("Array([1, 2, 3, 4].reverse_each.step(3))", [4, 1]),
        ("Array(Integer[2, 6].reverse_each.step(3))", [6]),
        ("3.slice(3)", [[0, 1], [2]]),
        ("[1].reverse_each |$x| { $x }", None),
        ("[[1], 2].tree_each.map |$x| { $x[0] }", [[], [0], [0, 0], [1]]),
        ("[[1], 2].tree_each({ order => breadth_first, include_containers => false }).map |$x| { $x[1] }", [2, 1]),
    ],
)
def test_iteration_gives_puppets_results(session, code, expected):
    assert repr(session.evaluate(code)) == repr(expected)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sort([1, a])", "can't be compared"),
        ("sort([1, 2]) |$a, $b| { $a < $b }", "must give a number"),
        ("max([])", "empty array"),
        ("abs('1e3')", "decimal"),
        ("{ a => 1 }.dig(a, b)", "needs an Array or a Hash"),
        ("{}.get('a..b')", "misplaced dot"),
        ("[1].slice(3) |$a, $b| { 1 }", "1 or 3 parameters"),
        ("[1].tree_each({ container_type => String })", "not String"),
    ],
)
def test_collection_functions_refuse_what_puppet_refuses(session, code, cause):
    with pytest.raises(PuppetError, match=cause):
        session.evaluate(code)


def test_tree_each_visits_the_attributes_that_an_objects_own_type_declares(session):
    types = "type A = { attributes => { a => Integer } } type B = A { attributes => { b => Integer } }"
    assert session.evaluate(types + " Array(B(1, 2).tree_each({ include_root => false }))") == [[["b"], 2]]


def test_dig_and_get_read_only_the_facts_on_their_path(session):
    assert session.evaluate("[$facts.dig(os, release, major), $facts.get('os.absent', 1)]") == ["12", 1]
    read = session.scope.compilation.inputs.read_set().facts
    assert {("os", "release", "major"), ("os", "absent")} <= read
    assert not read & {(), ("os",), ("uptime",)}
