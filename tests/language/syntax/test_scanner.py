import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from muster_language.syntax.scanner import scan

seeded = settings(max_examples=200, deadline=None, database=None)


def tokens(text, template=False):
    return [(kind, value) for kind, value, _, _ in scan(text, template) if kind != "END"]


def kinds(text):
    return " ".join(kind for kind, _ in tokens(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a a::b ::a a-b _a a::_b A ::A::B if iffy", "NAME NAME NAME WORD WORD WORD TYPE TYPE if NAME"),
        ("a- b->c", "NAME - NAME -> NAME"),
        ("$a / 2 / 3", "VARIABLE / NUMBER / NUMBER"),
        ("=~ /a/ } /b/", "=~ REGEX } REGEX"),
        ("$a[1] [2]", "VARIABLE [ NUMBER ] LIST NUMBER ]"),
        ("f (1)\n  (2)", "NAME ( NUMBER ) GROUP NUMBER )"),
        ("<<| |>> <| |> << >> <~ ~>", "<<| |>> <| |> << >> <~ ~>"),
        ("1 # a\r\n/* b\n */\u00a02", "NUMBER NUMBER"),
        ('"a$b${c}${d(1)}${e.f}"', "HEAD VARIABLE MIDDLE VARIABLE MIDDLE NAME ( NUMBER ) MIDDLE VARIABLE . NAME TAIL"),
        ('"${if}${a + 1}"', "HEAD VARIABLE MIDDLE NAME + NUMBER TAIL"),
    ],
)
def test_the_kind_of_a_token_depends_on_what_is_around_it(text, expected):
    assert kinds(text) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"'a\tb\'\\'", "a\\tb'\\"),
        (r'"\t\s\q\$x\"\\ $ $-"', '\t \\q$x"\\ $ $-'),
        (r'"\u00e9\u{1F600}\u12"', "é😀\\u12"),
        ('"a\\\r\nb"', "ab"),
        ("'''", "'"),
        ("@(E)\n  a\\t$x\n  E", "  a\\t$x\n"),
        ("@(E)\n  a\n   b\n c\n  | E", "a\n b\n c\n"),
        ("@(E)\r\n  a\r\n  |- E\r\n", "a"),
        ("@(E/L)\n a\\\n b\\\\\\n\n |-E", "ab\\\\n"),
        ('@("E"/$)\n\\$x\nE', "$x\n"),
        ("@(END OF IT)\n END OF IT  \n", ""),
        ("@(E)\na\nTHE\n", "a\n"),
    ],
)
def test_strings_follow_puppets_escapes_and_margins(text, value):
    assert tokens(text)[-1] == ("STRING", value)


def test_heredocs_on_one_line_take_their_text_in_turn():
    assert [value for _, value in tokens("@(A), @(B) # c\na\nA\nb\nB\n1") if value] == ["a\n", ",", "b\n", "1"]


def test_a_token_inside_a_heredoc_has_its_place_in_the_file():
    text = '@("E")\n    a\n    ${here}\n    | E\n'
    assert [text[start:end] for kind, _, start, end in scan(text) if kind == "VARIABLE"] == ["here"]


@pytest.mark.parametrize(
    ("template", "texts"),
    [
        ("a <%% b %%> c", ["a <% b %> c"]),
        ("a\n  <%- f() -%>  \r\n b", ["a\n", " b"]),
        ("a\n  <%# c -%>\nb", ["a\n  b"]),
        ("a\n  <%#- c %>\nb", ["a\n\nb"]),
        ("<%= '%>' %>\n", ["\n"]),
        ("<% # c %>a\n%>b", ["b"]),
    ],
)
def test_template_tags_trim_the_text_around_them(template, texts):
    assert [value for kind, value in tokens(template, template=True) if kind == "TEXT"] == texts


@seed(1)
@seeded
@given(st.text())
def test_any_text_survives_quoting(text):
    single = text.replace("\\", "\\\\").replace("'", "\\'")
    double = text.replace("\\", "\\\\").replace('"', '\\"').replace("$", "\\$")
    assert tokens(f"'{single}' \"{double}\"") == [("STRING", text)] * 2


@seed(2)
@seeded
@given(st.lists(st.text("ab $\\\"'{}#\t")), st.text(" \t", max_size=4))
def test_any_lines_survive_a_heredoc_with_a_margin(lines, margin):
    body = "".join(f"{margin}{line}\n" for line in lines)
    assert tokens(f"@(END)\n{body}{margin}| END")[1] == ("STRING", "".join(f"{line}\n" for line in lines))


@seed(3)
@seeded
@given(st.text("aA1$\"'{}()[]/*#@<%>-=|:\\ \n"), st.booleans())
def test_any_text_scans_to_tokens_that_lie_within_it(text, template):
    scanned = scan(text, template)
    assert scanned[-1][0] == "END"
    assert all(0 <= start <= end <= len(text) + 1 for _, _, start, end in scanned)
