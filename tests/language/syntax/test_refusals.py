import pytest

from muster_language.errors import PuppetError, Source
from muster_language.syntax.decode import decode_source
from muster_language.syntax.limits import MAX_CHAIN, MAX_CHARACTERS, MAX_TOKENS
from muster_language.syntax.parser import parse_manifest, parse_template
from muster_language.syntax.placement import check_module_manifest


def parse(text):
    return parse_manifest(Source("site.pp", text))


def refusal(text, parser=parse_manifest):
    with pytest.raises(PuppetError) as caught:
        parser(Source("site.pp", text))
    return caught.value


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("file { a:\n b => 1\n c => 2 }", 3, "expected ',' or '}', found 'c'"),
        ("if a {\n f()\n\n", 2, "block opened on line 1"),
        ("$a = 1;", 1, "the end of the file"),
        ("$a.f(1,\n)", 2, "another argument"),
        ("$a[\n]", 2, "a key"),
        ("$a[$b = 1\n]", 2, "needs parentheses"),
        ("f()\nfoo a, b", 2, "comma"),
        ("\n$a = 'b\n\n", 2, "closing quote"),
        ('$a = "b\n$c\n\n', 2, "opens 1 line above"),
        ("\n/* a\n", 2, "closing */"),
        ("$a = @(E)\nb\n", 2, "No line closes"),
        ("$a = @(E/tt)\nE", 1, "at most once"),
        ("$a = @(E:x+json)\n{a}\nE", 2, "not valid json"),
        ("$a = @(E:base64)\nYQ=\nE", 2, "not valid base64"),
        ("$a = @(E:pp)\n$b =\nE", 2, "not valid pp"),
        ("$a = /(/", 1, "regular expression"),
        ("$a = 09", 1, "octal"),
        ("$a = 1x", 1, "not a valid number"),
        ("$a = 9223372036854775808", 1, "64-bit"),
        ("$a = 1" + "0" * 5000, 1, "64-bit"),
        ("$a = 1e999", 1, "Float"),
        ('$a = "\\u{110000}"', 1, "Unicode"),
        ("$a = A::b", 1, "capital"),
        ("$a = $B", 1, "variable name"),
        ('$a = "${01}"', 1, "variable name"),
        ("$a = private", 1, "reserved"),
        ("$1 = 1", 1, "matching"),
        ("$a::b = 1", 1, "another scope"),
        ("$a[1] = 1", 1, "Only a variable"),
        ("($a) = 1", 1, "Only a variable"),
        ("$a += 1", 1, "no += operator"),
        ("f()\n$a\nf()", 2, "no effect"),
        ("class a {\n if $b { 1 } }", 2, "no effect"),
        ("$a = File <| |>", 1, "no value"),
        ("File <| a > 1 |>", 1, "query"),
        ("file <| |>", 1, "capital"),
        ("$a(1)", 1, "can be called"),
        ("file { a => 1 }", 1, "no title"),
        ("file { a:\n b +> 1 }", 2, "+>"),
        ("file { a: * => $b,\n * => $c }", 2, "only one"),
        ("@class { a: }", 1, "virtual"),
        ("@File { a => 1 }", 1, "resource declaration"),
        ("case 1 { default: {}\n default: {} }", 2, "already a default"),
        ("if a {\n class b {} }", 2, "top of a manifest"),
        ("class a {\n function b() {} }", 2, "top of a manifest"),
        ("class A {}", 1, "not a valid name"),
        ("define string {}", 1, "built-in type"),
        ("define a(\n$title) {}", 2, "$title"),
        ("class a($b,\n$b) {}", 2, "already a parameter"),
        ("class a(*$b) {}", 1, "by name"),
        ("class a($b = [$c = 1]) {}", 1, "can't assign"),
        ("f() |*$a, $b| {}", 1, "last parameter"),
        ("node a inherits b {}", 1, "inherit"),
        ("node 'a b' {}", 1, "letters"),
        ('node "$a" {}', 1, "interpolated"),
        ("\ufeff$a = 1", 1, "byte order mark"),
        ("$B = 1\n)\n'", 2, "Syntax error"),
    ],
)
def test_a_fault_is_refused_at_the_line_that_puppet_names(text, line, cause):
    error = refusal(text)
    assert cause in error.message
    assert error.place.line == line


@pytest.mark.parametrize(
    "text",
    [
        "$a =~ /b/ f()",
        "unless f() { 1 } f()",
        "class a($b = f() |$c| { $d = 1 }) {}",
        "File <| |> -> File <| a == b or (c != d) |>",
        "case 1 { default: {} (default): {} }",
        "$a = @(E:yaml)\n{\nE",
    ],
)
def test_what_only_looks_like_a_fault_is_accepted(text):
    assert parse(text).body.statements


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<% f()", "closing %>"),
        ("<%# a", "closing %>"),
        ("a<% | $b | %>", "Syntax error"),
        ("<%= 1; 2 %>", "'%>'"),
        ("<% $a %>b", "no effect"),
        ("<% class a {} %>", "top of a manifest"),
    ],
)
def test_a_faulty_template_is_refused(text, cause):
    assert cause in refusal(text, parse_template).message


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("[", "]"),
        ("{a => ", "}"),
        ("f(", ")"),
        ("!", ""),
        ("@ ", ""),
        ("$a = ", ""),
        ('"${', '}"'),
        ("if a {", "}"),
        ("class a {", "}"),
        ("file { a: b => (", ")}"),
        ("class { (", "): }"),
        ("f() |A[", "] $a| {}"),
        ("$a ? 1 => ", ""),
    ],
)
def test_nesting_ten_thousand_deep_is_refused(opening, closing):
    assert "nested too deeply" in refusal(opening * 10_000 + "1" + closing * 10_000).message


@pytest.mark.parametrize("link", [" + 1", ".f", "[1]", " -> a", " elsif a {}", " { a: }"])
def test_a_chain_may_reach_the_limit_but_not_pass_it(link):
    assert parse("if a {}" + link * MAX_CHAIN).body.statements
    assert "too long" in refusal("if a {}" + link * (MAX_CHAIN + 1)).message


def test_too_large_a_file_is_refused():
    assert "too large" in refusal(" " * (MAX_CHARACTERS + 1)).message
    assert "too large" in refusal('"' + "$a" * MAX_TOKENS + '"').message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\n# caf\xe9", "site.pp:2:6: The byte 0xE9"),
        ("a".encode("utf-16"), "site.pp:1:1: The byte 0xFF is not UTF-8"),
    ],
)
def test_a_file_that_is_not_utf8_is_refused_with_the_cause(content, message):
    with pytest.raises(PuppetError, match=message):
        decode_source("site.pp", content)


@pytest.mark.parametrize(("text", "cause"), [("include a", "inside a class"), ("class b {}", "is for a")])
def test_a_module_holds_only_definitions_under_its_own_name(text, cause):
    check_module_manifest(parse("class a {} define a::b {}"), "a")
    with pytest.raises(PuppetError, match=cause):
        check_module_manifest(parse(text), "a")
