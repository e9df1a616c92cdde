import pytest

from muster_language.errors import PuppetError
from muster_language.formats.documents import SIZE_LIMIT, json_file, yaml_file
from muster_language.formats.hocon import read_hocon

SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize(
    ("read", "text"),
    [
        (yaml_file, "---\nb: |\n  one\n  two\na: é\n"),
        (json_file, '{\n"b": "one\\ntwo\\n",\n"a": "é"}\n'),
        (read_hocon, 'b = "one\\ntwo\\n"\na = é\n'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, save):
    assert read("file", save(text)).data == {"a": "é", "b": "one\ntwo\n"}


@pytest.mark.parametrize("content", [b"", b"---\n", b"# nothing yet\n", b"\xef\xbb\xbf", b"---\n...\n"])
def test_an_empty_yaml_file_holds_no_keys(content):
    file = yaml_file("a.yaml", content)
    assert (file.data, file.is_other) == ({}, False)


def test_json_may_have_comments_and_unknown_escapes():
    assert json_file("a", rb'/* c */ {"a": "x//y\q\\d"} // d').data == {"a": r"x//yq\d"}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (yaml_file, b"a: 1\nb: caf\xe9\n", "file:2:7: The file is not valid UTF-8"),
        (yaml_file, "a: 1".encode("utf-16-le"), "UTF-16 with no byte order mark"),
        (yaml_file, b" " * (SIZE_LIMIT + 1), "larger than the 32 MiB"),
        (json_file, b"", "is empty"),
        (json_file, b"[1]", "must hold an object"),
        (json_file, b'{"a": 1,\n}', "Not valid JSON: .*comma"),
        (json_file, b'{"a": NaN}', "is not a number"),
        (json_file, b"[" * 101 + b"]" * 101, "nested more than 100 deep"),
        (json_file, b"[" * 200_000, "nested more than 100 deep"),
        (read_hocon, b"a::b = 1", "file:1:3: Not valid HOCON"),
        (read_hocon, b"a = ${b}", "no key b"),
        (read_hocon, b"a = ${b}\nb = ${a}", "needs its own value"),
        (read_hocon, b'include "x"', "does not support include"),
        (read_hocon, b"a = " + b"[" * 10_000, "nested more than 100 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(PuppetError, match=message):
        read("file", content)


def test_hocon_merges_joins_and_substitutes():
    text = b'a { x: 1.5, y.z = true }\na.y.w = null\nb = ${a.x}"s" later // note\nc = [1\n2,] [3]\nd = ${?nothing}\n'
    assert read_hocon("a", text).data == {
        "a": {"x": 1.5, "y": {"z": True, "w": None}},
        "b": "1.5s later",
        "c": [1, 2, 3],
    }
