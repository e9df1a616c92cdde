import pytest

from muster.offline.facts_file import facts_files, read_facts
from muster_language.errors import PuppetError
from tests.support.repos import write_files

PUPPET_CACHE = (
    "--- !ruby/object:Puppet::Node::Facts\nname: a\nvalues:\n  os: {name: Debian}\ntimestamp: 2024-01-31 10:00:00 Z\n"
)


@pytest.mark.parametrize(
    ("name", "content", "node"),
    [
        ("f.json", '{"os": {"name": "Debian"}}', None),
        ("f.json", '\ufeff{\r\n"os": {"name": "Debian"}\r\n}\r\n', None),
        ("f.json", '{"os": {"name": "Debian"}}'.encode("utf-16"), None),
        ("f.yaml", "# saved by hand\nos:\n  name: Debian", None),
        ("f.yaml", "{os: {name: Debian}}", None),
        ("f", "os: {name: Debian}", None),
        ("f.yaml", PUPPET_CACHE, "a"),
        ("f.json", '{"name": "a", "values": {"os": {"name": "Debian"}}, "timestamp": "x"}', "a"),
        ("f.json", '[{"certname": "a", "name": "os", "value": {"name": "Debian"}}]', "a"),
        ("f.json", '[{"certname": "a", "facts": {"os": {"name": "Debian"}}}]', "a"),
        (
            "f.json",
            '{"certname": "a", "facts": {"href": "", "data": [{"name": "os", "value": {"name": "Debian"}}]}}',
            "a",
        ),
    ],
)
def test_each_saved_form_gives_the_same_facts(tmp_path, name, content, node):
    assert read_facts(write_files(tmp_path, {name: content}) / name) == (node, {"os": {"name": "Debian"}})


@pytest.mark.parametrize("name", ["f.json", "f.yaml"])
@pytest.mark.parametrize("content", ["", "\ufeff\r\n", "# none yet\n"])
def test_an_empty_file_is_an_error(tmp_path, name, content):
    with pytest.raises(PuppetError, match=f"{name} is empty"):
        read_facts(write_files(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1\n"b": 2}', "f.json:2:1: Not valid JSON"),
        ('Warning: slow fact\n{"a": 1}', "Remove what comes before"),
        ("kernel => Linux", "facter --json"),
        (
            '[{"certname": "a", "name": "x", "value": 1}, {"certname": "b", "name": "x", "value": 1}]',
            "more than one node",
        ),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, content, message):
    with pytest.raises(PuppetError, match=message):
        read_facts(write_files(tmp_path, {"f.json": content}) / "f.json")


def test_a_folder_may_not_hold_two_files_for_one_node(tmp_path):
    with pytest.raises(PuppetError, match="hold facts of a"):
        facts_files(str(write_files(tmp_path, {"a.json": "{}", "a.yaml": ""})))
