import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.applying import Site


def apply(site, *flags, code=None):
    command = [sys.executable, "-m", "muster", "apply", "--code", code or site.code, "--vardir", site.vardir]
    environment = os.environ | {"FACTER_sandbox": str(site.root)}
    return subprocess.run([*command, "--node", "n", *flags], capture_output=True, text=True, env=environment)


def test_the_exit_status_tells_changes_from_none(tmp_path):
    site, example = Site(tmp_path), Path(__file__).parents[3] / "examples/custom-type"
    assert [apply(site, "--detailed-exitcodes", code=example).returncode for _ in range(2)] == [2, 0]
    assert json.loads(site.text("daemon.json"))["log-driver"] == "journald"


def test_with_json_the_output_is_one_report(tmp_path):
    site = Site(tmp_path)
    site.compile("notice('compiling') notify { 'hello': } exec { 'false': }")
    done = apply(site, "--json")
    assert (done.returncode, json.loads(done.stdout)["counts"]["failed"]) == (1, 1)


def test_wrong_code_names_its_line_and_changes_nothing(tmp_path):
    site = Site(tmp_path)
    site.compile("")
    cycle = "notify { 'a': } -> notify { 'b': } -> Notify['a']"
    for wrong, words in (("notify { 'a' }", ""), ("include nothing", "nothing"), (cycle, "Notify[a] -> Notify[b]")):
        (site.code / "manifests/site.pp").write_text(f"file {{ '{site.root}/f': ensure => file }}\n{wrong}\n")
        done = apply(site, "--detailed-exitcodes")
        assert (done.returncode, site.names()) == (1, [])
        assert "site.pp:2" in done.stderr
        assert words in done.stderr
