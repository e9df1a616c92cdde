import json
import subprocess
import sys

import pytest

from tests.support.repos import write_files


def test_compile_prints_the_catalog_and_takes_the_name_from_the_facts(muster):
    resource = json.loads(muster("compile", "--facts", "facts/a.json").stdout)["resources"][-1]
    assert (resource["title"], resource["parameters"]) == ("on a.example.com", {"message": "Linux"})


def test_compile_fails_with_the_place_and_no_catalog(muster):
    result = muster("compile", "--facts", "-", input="broken: true")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("manifests/site.pp:3:")


def test_compile_accepts_a_cycle_as_puppet_does(muster):
    assert muster("compile", "--facts", "facts/b.yaml").exit_code == 0


def test_a_profile_leaves_standard_output_to_the_catalog(muster, tmp_path):
    write_files(tmp_path, {"manifests/z.pp": "class slow { lookup('ports') } include slow"})
    result = muster("compile", "--profile")
    assert json.loads(result.stdout)["name"] == "localhost"
    assert "class slow" in result.stderr


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_folder_of_nodes_is_compiled_past_those_that_fail(muster, tmp_path, jobs):
    write_files(tmp_path, {"facts/c.json": '{"broken": true}', "facts/d.json": '{"broken": true}', "facts/e.json": "{"})
    command = [sys.executable, "-m", "muster", "compile", "--facts-dir", "facts", "--out", "out", "--jobs", jobs]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "For c, d:\nmanifests/site.pp:3" in result.stderr
    assert "For e:\nfacts/e.json:1" in result.stderr
    catalogs = sorted((tmp_path / "out").iterdir())
    assert [(json.loads(path.read_text())["name"], path.stat().st_mode & 0o777) for path in catalogs] == [
        ("a", 0o600),
        ("b", 0o600),
    ]


def test_catalogs_never_overwrite_the_facts(muster):
    assert muster("compile", "--facts-dir", "facts", "--out", "./facts/").exit_code == 2
