"""Laws that hold for all types and values."""

import json

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from muster_language.types import AliasType, describe_mismatch, parse_core_type, type_of
from muster_language.types.comparison import compare_values, equals
from muster_language.types.rich_data import from_rich_data, to_rich_data
from muster_language.types.text import float_text
from muster_language.values import DEFAULT, Deferred, Sensitive, identity, make_hash
from muster_language.values.binary import Binary
from muster_language.values.regexp import Regexp, escape
from muster_language.values.semver import SemVer
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

words = st.sampled_from(["", "a", "A", "ab", "b", "é"])
plain = st.none() | st.booleans() | st.integers(-2, 4) | st.sampled_from([0.0, 1.0, 2.5]) | words
data = st.recursive(
    plain, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2), max_leaves=5
)
rich = st.recursive(
    plain
    | st.just(DEFAULT)
    | st.builds(Binary, st.binary(max_size=5))
    | st.builds(Regexp, st.sampled_from(["a+", "^/x$"]))
    | st.builds(SemVer, st.integers(0, 3), st.integers(0, 3), st.integers(0, 3))
    | st.builds(Timespan, st.integers(-(10**6), 10**6).map(lambda seconds: seconds * 10**9))
    | st.builds(Timestamp, st.integers(-(10**19), 10**19)),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(st.tuples(inner | st.just("__ptype"), inner), max_size=2).map(make_hash)
        | st.builds(Sensitive, inner)
        | st.builds(Deferred, st.just("f"), st.lists(inner, max_size=2))
    ),
    max_leaves=5,
)

LEAVES = """Any Undef Scalar ScalarData Data Numeric Integer Integer[0,2] Integer[1] Float Float[1,3] Boolean String
    String[1] String[0,1] Enum[a,b] Enum[ab] Enum[a,true] Pattern[/a/] Array Hash Collection"""
SHAPES = """Array[{0}] Array[{0},1,2] Hash[String,{0}] Hash[String[1],{0},1] Optional[{0}] Variant[{0},{1}]
    Tuple[{0},{1}] Struct[a=>{0}] Struct[Optional[a]=>{0},b=>{1}]"""
types = st.recursive(
    st.sampled_from(LEAVES.split()),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES.split()), inner, inner),
    max_leaves=4,
).map(parse_core_type)


@seeded
@given(types)
def test_a_type_accepts_itself(ptype):
    assert ptype.accepts(ptype)


@seeded
@given(types)
def test_the_text_of_a_type_reads_back_as_the_same_type(ptype):
    again = parse_core_type(str(ptype))
    assert again == ptype
    assert hash(again) == hash(ptype)


@seeded
@given(types)
def test_a_type_survives_rich_data(ptype):
    assert from_rich_data(json.loads(json.dumps(to_rich_data(ptype)))) == ptype


@seeded
@given(types, data)
def test_a_value_is_an_instance_of_each_type_that_accepts_its_own(ptype, value):
    assert ptype.matches(value) or not ptype.accepts(type_of(value))


@seeded
@given(types, st.lists(data, min_size=5, max_size=5))
def test_an_alias_has_the_instances_of_its_target(ptype, values):
    alias = AliasType("Name").resolve(ptype)
    # Puppet drops the size of an array of anything from an alias.
    assume("Array[Any, 1" not in str(ptype))
    assert list(map(alias.matches, values)) == list(map(ptype.matches, values))


@seeded
@given(types, data)
def test_every_mismatch_has_a_description(ptype, value):
    if not ptype.matches(value):
        description = describe_mismatch(ptype, value)
        assert "expects" in description or "unknown key" in description


@seeded
@given(data)
def test_a_value_is_an_instance_of_its_detailed_type(value):
    assert type_of(value).matches(value)


@seeded
@given(rich)
def test_a_value_survives_rich_data(value):
    assert identity(from_rich_data(json.loads(json.dumps(to_rich_data(value))))) == identity(value)


@seeded
@given(st.text(max_size=4), st.text(max_size=4))
def test_strings_are_level_just_when_they_are_equal(left, right):
    assert (compare_values(left, right) == 0) == equals(left, right)
    assert compare_values(left, right) == -compare_values(right, left)


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(10**15, 10**16).map(float))
def test_the_text_of_a_float_reads_back(number):
    assert float(float_text(number)) == number


@seeded
@given(st.text(max_size=10))
def test_an_escaped_text_matches_itself(text):
    assert Regexp(escape(text), "x").search(text)[0] == text
