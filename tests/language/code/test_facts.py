from muster_language.code.node import Node
from tests.support.catalogs import message


def test_a_null_fact_is_the_empty_string_at_any_depth():
    node = Node("a.example.com", {"top": None, "deep": {"key": None, "list": [1, None]}})
    code = "notify { 'it': message => [$top, $facts['top'], $facts['deep'], $facts['absent']] }"
    assert message(code, node=node) == ["", "", {"key": "", "list": [1, ""]}, None]
