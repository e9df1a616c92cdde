import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muster_language.errors import PuppetError, Source
from muster_language.formats.yaml_reader import read_yaml
from muster_language.values.binary import Binary


def read(text, **options):
    return read_yaml(Source("data.yaml", text), **options)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0644", 420),
        ("08", "08"),
        ("0o17", "0o17"),
        ("-0x1f", -31),
        ("0b101", 5),
        ("1,000", 1000),
        ("1__0", "1__0"),
        ("1.", 1.0),
        ("1.10", 1.1),
        ("1e3", "1e3"),
        ("1.0e3", "1.0e3"),
        ("1.0e+3", 1000.0),
        ("22:22", 80520),
        ("80:80", "80:80"),
        ("10.0.0.1", "10.0.0.1"),
        ("yEs", True),
        ("Off", False),
        ("n", "n"),
        ("nUll", None),
        ("", None),
        ("'~'", "~"),
        ("2020-13-01", "2020-13-01"),
        ("!!str 1", "1"),
        ("!!float 1", 1.0),
        ("!custom 12", 12),
        ("!!binary aGk=", "hi"),
        ("!!binary /w==", Binary(b"\xff")),
        ("\n  :a: 1", {"a": 1}),
        ("{a: 0, <<: [{a: 1, b: 1}, {b: 2, c: 3}], c: 9}", {"a": 1, "b": 1, "c": 9}),
        ("{<<: 1}", {"<<": 1}),
    ],
)
def test_a_value_means_what_it_does_to_ruby(text, value):
    found = read(f"key: {text}")["key"]
    assert (found, type(found)) == (value, type(value))


def test_only_the_first_document_is_read():
    assert read("a: 1\n---\nb: [") == {"a": 1}


def test_an_alias_takes_the_latest_anchor_of_its_name():
    assert read("[&x 1, *x, &x 2, *x]") == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2024-01-31", r"(?s)data.yaml:2:4: 2024-01-31 reads as a date.*'2024-01-31'"),
        ("é: é\nb:\n\t- 1", r"(?s)data.yaml:3:1: .*never tabs"),
        ("a: %{facts.kernel}", "Put quotes around a value that starts with %"),
        ("a: *.example.com", "data.yaml:1:5: Not valid YAML"),
        ("a:\xa01\nb: 2", "Line 1 has a no-break space"),
        ("a: *other", r"The alias \*other has no anchor"),
        ("a: &a [*a]", "inside the value that it stands for"),
        ("a: !ruby/object:Thing {}", "asks for a Ruby object"),
        ("é: é\na: \x01", r"data.yaml:2:4: .*U\+0001"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n", "merge conflict"),
        ("a: " + "1" * 5000, "Put quotes around it"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(text, message):
    with pytest.raises(PuppetError, match=message):
        read(text)


def test_lenient_reading_keeps_dates_and_symbols_as_text():
    text = "--- !ruby/object:Puppet::Node::Facts\nday: 2024-01-31\nip: ::1\n"
    assert read(text, lenient=True) == {"day": "2024-01-31", "ip": "::1"}


@pytest.mark.parametrize("item", ["[{0}, {0}, {0}, {0}]", "{{<<: [{0}, {0}], a: {0}, b: {0}}}"])
def test_an_alias_bomb_is_refused(item):
    lines = ["k0: &k0 {x: 1}"] + [f"k{n + 1}: &k{n + 1} {item.format(f'*k{n}')}" for n in range(40)]
    with pytest.raises(PuppetError, match="expand to more than 1,000,000 values"):
        read("\n".join(lines))


def test_a_long_string_cannot_be_multiplied_by_aliases():
    with pytest.raises(PuppetError, match="expand to more than"):
        read(f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 100}]")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 10_000,
        "- " * 10_000,
        "\n".join(["k0: &k0 []"] + [f"k{n + 1}: &k{n + 1} [*k{n}]" for n in range(200)]),
    ],
    ids=["flow", "block", "aliases"],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(PuppetError, match="nested more than 100 deep"):
        read(text)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(
    st.lists(st.sampled_from([*"[]{},:-?|>#'\"\n\t %é\x85", "&a ", "*a", "<<: ", "!!float ", "!!binary ", "a: ", "0x"]))
)
def test_any_text_gives_a_value_or_a_printable_error(pieces):
    try:
        read("".join(pieces))
    except PuppetError as error:
        message = str(error)
    else:
        return
    assert message.startswith("data.yaml:")
