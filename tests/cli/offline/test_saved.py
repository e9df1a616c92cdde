import json

import pytest

from muster.offline.saved import read_json, read_puppetdb
from muster_language.errors import PuppetError

EXPORT = {"certname": "db", "type": "Notify", "title": "hello", "tags": ["notify"], "parameters": {}, "exported": True}
TRUSTED = {"extensions": {"pp_role": "web"}}
ROWS = [{"name": "kernel", "value": "Linux"}, {"name": "trusted", "value": TRUSTED}]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [{"facts": {"href": "", "data": ROWS}, "producer_timestamp": "2024-01-01T00:00:00.000Z"}],
        [{"facts": {"kernel": "Linux"}, "trusted": TRUSTED}],
    ],
    ids=["facts", "factsets", "inventory"],
)
def test_each_of_puppetdbs_forms_of_facts_is_read(tmp_path, rows):
    (tmp_path / "facts").write_text(json.dumps([{"certname": "web", "environment": "dev", **row} for row in rows]))
    (tmp_path / "exports").write_text(json.dumps([EXPORT, EXPORT | {"exported": False}]))
    nodes = read_puppetdb([tmp_path / "facts"], [tmp_path / "exports"])
    assert (nodes["web"].facts, nodes["web"].extensions, nodes["web"].environment) == (
        {"kernel": "Linux"},
        {"pp_role": "web"},
        "dev",
    )
    assert len(nodes["db"].exports) == 1


@pytest.mark.parametrize(
    "text", ["", "'exported' is not a queryable object", "{}", "[1]", "[NaN]", '[{"certname": "a", "type": "File"}]']
)
def test_an_answer_that_is_not_whole_rows_is_refused(tmp_path, text):
    (tmp_path / "exports").write_text(text)
    with pytest.raises(PuppetError, match="exports"):
        read_puppetdb([], [tmp_path / "exports"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_json_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "saved").write_bytes('[\r\n  {"a": "é"}\r\n]\r\n'.encode(encoding))
    assert read_json(tmp_path / "saved") == [{"a": "é"}]
