import pytest

from muster_language.errors import PuppetError


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("upcase({ a => ['é', 1] })", {"A": ["É", 1]}),
        ("downcase('ΟΔΟΣ')", "οδοσ"),
        ("capitalize(['hELLO wORLD', undef])", ["Hello world", None]),
        ("camelcase('_an_http__server')", "AnHttpServer"),
        (r'[" a ", "\u0000b\t"].strip', ["a", "b"]),
        ("[lstrip(' a '), rstrip(' a '), strip(1)]", ["a ", " a", 1]),
        (r'["a\r\n", "a\n\n", "a\n\r"].chomp', ["a", "a\n", "a\n"]),
        (r'["a\r\n", "ab", ""].chop', ["a", "a", ""]),
        ("split('a,b,,c,,', ',')", ["a", "b", "", "c"]),
        ("[split('a.b', '.'), split('ab', ''), split('a,b', /(,)/)]", [[], ["a", "b"], ["a", ",", "b"]]),
        ("split('a,b', Regexp[/,/])", ["a", "b"]),
        ("match('abc', /(a)(x)?/)", ["a", "a", None]),
        ("match(['abc', 'z'], [Variant[Pattern[/x/, /c/]], 'b'])", [["c"], None]),
        (r"regsubst('aBab', '(a)b', '<\1\0>', 'GI')", "<aaB><aab>"),
        ("regsubst(['ab', 'b'], /./, { a => x }, 'G')", ["x", ""]),
        ("regsubst('a b', 'a  \\  b', x, 'E', 'U')", "x"),
        ("shellquote(a, ['b c', '$d'], \"it's \\$e\", undef)", 'a "b c" \'$d\' "it\'s \\$e" ""'),
        ("md5('é')", "66ddcd97cfdeabb2f6fb8a999b4bc76f"),
        ("sha1(undef)", "da39a3ee5e6b4b0d3255bfef95601890afd80709"),
        ("[sha256(''), digest('')].unique", ["e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"]),
        ("fqdn_rand(3000)", 338),
        ("fqdn_rand('1')", 0),
        ("scanf('-0x1F 017 1.5e3:ab-c', '%i %o %f:%[a-b]-%c')", [-31, 15, 1500.0, "ab", "c"]),
        ("scanf('1234 x 5', '%2d%*d %d %d')", [12]),
        ("scanf('7%', '%d%%') |$found| { $found[0] }", 7),
    ],
)
def test_text_functions_give_puppets_results(session, code, expected):
    assert repr(session.evaluate(code)) == repr(expected)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("'%5s|%-5s|%.2s|%s|%s', a, b, xyz, undef, [1, a, undef]", '    a|b    |xy||[1, "a", nil]'),
        ("'%+d|% d|%05d|%.3d|%d|%d', 1, 2, -3, 4, '0x1f', -1.9", "+1| 2|-0003|004|31|-1"),
        ("'%#x|%#o|%#B|%04o', 255, 8, 5, '0755'", "0xff|010|0B101|0755"),
        ("'%x|%#X|%+x|%08b|%o', -255, -256, -255, -5, -8", "..f01|0X..F00|-ff|..111011|..70"),
        ("'%.2f|%e|%G|%8.3g|%a', 2.675, 1234.5, 1e-7, '1234.5', 1.5", "2.68|1.234500e+03|1E-07|1.23e+03|0x1.8p+0"),
        ("'%.2f %.2f %.2f %.1e', 5.015, 5.025, 5.0251, 1.15", "5.02 5.02 5.03 1.2e+00"),
        ("'%.1f', 9223372036854775807", "9223372036854775807.0"),
        ("'%c%c|%p|%%', 233, a, b", 'éa|"b"|%'),
        ("'%2$s %1$s', a, b", "b a"),
        ("'%*d|%.*f', -3, 1, 1, 2", "1  |2.0"),
        ("'%<a>03d %{b}', { a => 1, b => x }", "001 x"),
        ("'%s', Sensitive(a)", "Sensitive [value redacted]"),
    ],
)
def test_sprintf_follows_ruby(session, arguments, expected):
    assert session.evaluate(f"sprintf({arguments})") == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("upcase([true])", "strings and numbers"),
        ("strip([a, 1])", "only strings"),
        ("match(a, 1)", "regular expression"),
        ("regsubst(a, /a/, b, 'I')", "argument 4"),
        ("md5(1)", "needs a String"),
        ("shellquote(1)", "needs a String"),
        ("fqdn_rand(0)", "at least 1"),
        ("sprintf('%d', 'a')", "does not hold an integer"),
        ("sprintf('%f', [])", "needs a number"),
        ("sprintf('%s %s', a)", "needs argument 2"),
        ("sprintf('100%')", "not a directive"),
        ("sprintf('%1$s %s', a)", "both by number and in turn"),
        ("sprintf('%5-d', 1)", "out of order"),
        ("sprintf('%{a}', {})", "no key 'a'"),
    ],
)
def test_text_functions_refuse_what_puppet_refuses(session, code, cause):
    with pytest.raises(PuppetError, match=cause):
        session.evaluate(code)
