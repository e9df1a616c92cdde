import json
import os
import subprocess
import sys

import pytest

from muster.operator.options import Problem
from muster.operator.output import printable
from muster.operator.targets import read_target
from tests.support.fleet import muster


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_names_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "names").write_bytes('# Tonight\r\n a ,"b"\r\n\r\nweb* # all\r\na'.encode(encoding))
    assert read_target([f"@{tmp_path / 'names'}", "c"]) == '"a", "b", web*, c'


@pytest.mark.parametrize(("text", "words"), [("# Nobody\n", "names no node"), ("a\nb=c\n", "names:2")])
def test_a_file_of_no_names_or_of_other_things_is_refused(tmp_path, text, words):
    (tmp_path / "names").write_text(text)
    with pytest.raises(Problem, match=words):
        read_target([f"@{tmp_path / 'names'}"])


@pytest.mark.parametrize("words", [[""], ["a", " "], ["web*", "and", "status", "=", "failed"]])
def test_a_slip_in_the_shell_never_widens_a_target(words):
    with pytest.raises(Problem):
        read_target(words)


def test_text_from_a_node_cannot_drive_the_terminal():
    assert printable("a\x1b[2J\rb\n\tc") == "a\\x1b[2J\\rb\n\tc"


def test_an_error_is_one_json_document_too(tmp_path):
    done = muster("status", "--json", config=tmp_path / "absent.toml", status=1)
    assert json.loads(done.stdout)["error"].startswith("Cannot read")


def test_the_shell_completes_commands():
    assert "_MUSTER_COMPLETE=bash_complete" in muster("completion", "bash").stdout
    asking = {**os.environ, "_MUSTER_COMPLETE": "bash_complete", "COMP_WORDS": "muster jobs ca", "COMP_CWORD": "2"}
    assert subprocess.check_output([sys.executable, "-m", "muster"], env=asking, text=True) == "plain,cancel\n"
