import pytest

from muster_language.types import AliasType, describe_mismatch, parse_core_type
from muster_language.values import Sensitive


@pytest.mark.parametrize(
    ("text", "value", "description"),
    [
        ("String", 1, "expects a String value, got Integer"),
        ("Integer[1, 9]", 10, "expects an Integer[1, 9] value, got 10"),
        ("Array[String, 2]", ["a"], "expects an Array[String, 2] value, got an Array of size 1"),
        (
            "Optional[Hash[String, Array[Integer]]]",
            {"k": [1, "x"]},
            "entry 'k' index 1 expects an Integer value, got String",
        ),
        ("Struct[port => Integer]", {}, "expects a value for the key 'port'"),
        ("Struct[port => Integer]", {"prot": 1}, "has the unknown key 'prot'. Did you mean port?"),
        ("Enum[absent]", "absnet", "expects an Enum['absent'] value, got 'absnet'. Did you mean absent?"),
    ],
)
def test_a_description_leads_to_the_part_at_fault(text, value, description):
    assert describe_mismatch(parse_core_type(text), value) == description


def test_an_alias_is_spelled_out():
    port = AliasType("Port").resolve(parse_core_type("Integer[1, 65535]"))
    assert describe_mismatch(port, 0) == "expects a Port value (Integer[1, 65535]), got 0"


@pytest.mark.parametrize("text", ["String", "Sensitive[Integer]", "Sensitive[Pattern[/x/]]", "Hash[String, String]"])
@pytest.mark.parametrize("value", [Sensitive("hunter2"), {Sensitive("hunter2"): Sensitive("hunter2")}])
def test_nothing_of_a_sensitive_is_shown(text, value):
    assert "hunter2" not in describe_mismatch(parse_core_type(text), value)
