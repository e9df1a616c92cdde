import json

from muster.output.console import printable
from tests.support.fleet import muster


def test_text_from_a_node_cannot_drive_the_terminal():
    assert printable("a\x1b[2J\rb\n\tc") == "a\\x1b[2J\\rb\n\tc"


def test_an_error_is_one_json_document_too(tmp_path):
    done = muster("status", "--json", config=tmp_path / "absent.toml", status=1)
    assert json.loads(done.stdout)["error"].startswith("Cannot read")
