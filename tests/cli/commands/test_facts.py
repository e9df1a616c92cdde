import json

from tests.support.commands import muster


def test_facts_follows_a_path_through_keys_with_dots(tmp_path):
    (tmp_path / "a.json").write_text('{"links": {"eth0.100": [{"ip": "192.0.2.1"}]}}')
    assert muster("facts", "--external-dir", tmp_path, "links.eth0.100.0.ip").stdout == "192.0.2.1\n"
    assert json.loads(muster("facts", "kernel", "--json").stdout) == "Linux"


def test_a_mistyped_fact_gets_a_hint():
    result = muster("facts", "os.famly")
    assert (result.exit_code, result.stderr) == (1, "Error: There is no fact os.famly. Did you mean family?\n")
