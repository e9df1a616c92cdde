import pytest

from muster_language.code.node import Node
from muster_language.errors import PuppetError
from muster_language.types.rich_data import from_rich_data
from muster_language.values import regexp


@pytest.mark.parametrize(
    "expression",
    [
        "$text =~ /^(a|aa)+$/",
        "$text =~ Pattern[/^(a|aa)+$/]",
        "regsubst($text, '^(a|aa)+$', '', 'G')",
        "split($text, '^(a|aa)+$')",
    ],
)
def test_a_regular_expression_that_never_ends_is_stopped(expression, evaluate, monkeypatch):
    monkeypatch.setattr(regexp, "MATCH_SECONDS", 0.05)
    with pytest.raises(PuppetError, match="did not finish on a text of 91 characters"):
        evaluate(f"$text = '{'a' * 90}!' {expression}")


def test_a_long_text_is_searched_like_a_short_one():
    assert regexp.Regexp(r"^(\w+) (\d+)$").search("-\n" * 50_000 + "port 80\n").groups() == ("port", "80")


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (f"Regexp('{'(' * 10_000}')", "nested at most 100 deep"),
        (f"Regexp('{'[' * 10_000}')", "nested at most 100 deep"),
        (r"Regexp('(?<a>\g<a>)')", "never ends"),
        ("Regexp('(a{1000}){1000}')", "multiply to more than"),
        (f"Type('{'Array[' * 10_000}')", "not a valid type"),
        ("Array(Integer[1, 99999999999])", "above the limit"),
        ("String(1, '%999999999d')", "at most 1,000,000"),
        (f"Integer('0x{'f' * 9_000}')", "at most 1,000 digits"),
        ("1 << 9223372036854775807", "64 bits"),
    ],
    ids=range(9),
)
def test_input_past_a_limit_is_refused(expression, cause, evaluate):
    with pytest.raises(PuppetError, match=cause):
        evaluate(expression)


@pytest.mark.parametrize(
    "data",
    [
        {"__ptype": 1},
        {"__ptype": "Nothing"},
        {"__ptype": "Hash", "__pvalue": [1]},
        {"__ptype": "Binary", "__pvalue": "!"},
        {"__ptype": "Deferred"},
        {"__ptype": "Pcore::EnumType", "values": 1},
    ],
)
def test_broken_rich_data_is_refused(data):
    with pytest.raises(PuppetError):
        from_rich_data(data)


@pytest.mark.parametrize(
    ("expression", "cacheable"),
    [
        ("Timestamp()", False),
        ("Init[Timestamp]([])", False),
        ("strftime('%Y')", False),
        ("strftime(Timestamp(0), '%H', 'current')", False),
        ("Timestamp('2020-01-01', '%F', 'current')", False),
        ("strftime(Timestamp('2020-01-01'), '%H', 'CET')", True),
    ],
)
def test_reading_the_clock_or_the_local_zone_makes_a_catalog_uncacheable(expression, cacheable, environment, tmp_path):
    (tmp_path / "manifests/site.pp").write_text(f"$moment = {expression}")
    assert (not environment.compile(Node("web.example.com")).reads.uncacheable) == cacheable
