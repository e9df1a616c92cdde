import os
import subprocess
import sys

from tests.support.fleet import muster


def test_the_shell_completes_commands():
    assert "_MUSTER_COMPLETE=bash_complete" in muster("completion", "bash").stdout
    asking = {**os.environ, "_MUSTER_COMPLETE": "bash_complete", "COMP_WORDS": "muster jobs ca", "COMP_CWORD": "2"}
    assert subprocess.check_output([sys.executable, "-m", "muster"], env=asking, text=True) == "plain,cancel\n"
