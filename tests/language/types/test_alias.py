import pytest

from muster_language.errors import PuppetError
from muster_language.types import AliasType, core_type, parse_type


def aliases(**definitions):
    made = {name: AliasType(name) for name in definitions}
    for name, text in definitions.items():
        made[name].resolve(parse_type(text, lambda name: made.get(name) or core_type(name)))
    return made.values()


def test_a_struct_may_hold_itself():
    (chain,) = aliases(Chain="Struct[name => String, next => Optional[Chain]]")
    assert chain.matches({"name": "a", "next": {"name": "b"}})
    assert not chain.matches({"name": "a", "next": {"name": 2}})
    assert core_type("Data").accepts(chain)


def test_aliases_that_are_members_of_each_other_have_the_union_of_the_rest():
    one, other = aliases(One="Variant[Other, Integer]", Other="Variant[One, String]")
    assert [one.matches(value) for value in (1, "a", 1.5)] == [True, True, False]
    assert one.accepts(other)
    assert not one.accepts(core_type("Float"))


@pytest.mark.parametrize(
    "definitions", [{"One": "One"}, {"One": "Other", "Other": "One"}, {"One": "Variant[One, One]"}]
)
def test_an_alias_of_nothing_but_itself_is_refused(definitions):
    with pytest.raises(PuppetError, match="nothing but itself"):
        aliases(**definitions)
