import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from muster.main import main
from tests.support.repos import write_files

FILES = {
    "hiera.yaml": """
        version: 5
        hierarchy:
          - {name: Roles, paths: ['%{trusted.extensions.pp_role}.yaml', '%{::tier}.yaml']}
          - {name: Common, path: common.yaml}
    """,
    "data/common.yaml": "ports: [22]\npassword: hunter2\nlookup_options: {password: {convert_to: Sensitive}}",
    "data/web.yaml": "ports: [80]",
    "manifests/site.pp": """\
        $tier = 'web'
        notify { "on ${trusted['certname']}": message => $facts['kernel'] }
        if $facts['broken'] { fail('on purpose') }
        if $facts['looped'] { notify { 'a': } -> notify { 'b': } -> Notify['a'] }
    """,
    "facts/a.json": '{"kernel": "Linux", "clientcert": "a.example.com"}',
    "facts/b.yaml": "kernel: FreeBSD\nlooped: true",
}


@pytest.fixture
def muster(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, FILES))
    return lambda *arguments, **options: CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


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


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        (["[1, 2].map |$n| { $n * 2 }"], "[2, 4]\n"),
        (["$facts['kernel']", "--facts", "facts/a.json"], "Linux\n"),
        (["lookup('password')", "--json"], '"Sensitive [value redacted]"\n'),
        (["-"], "3\n"),
    ],
)
def test_eval_prints_the_value(muster, arguments, output):
    assert muster("eval", *arguments, input="1 + 2").stdout == output


def test_strict_refuses_an_unknown_variable(muster):
    assert [muster("eval", "$nothing", *flags).exit_code for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["ports"], [22]),
        (["absent", "ports", "--compile"], [80]),
        (["ports", "--extension", "pp_role=web", "--merge", "unique"], [80, 22]),
        (["ports", "--compile", "--merge", "deep", "--sort-merged-arrays"], [22, 80]),
        (["absent", "--default", "x"], "x"),
        (["password", "--show-sensitive"], "hunter2"),
    ],
)
def test_lookup_prints_the_value(muster, arguments, value):
    assert json.loads(muster("lookup", "--json", *arguments).stdout) == value


def test_an_explanation_shows_each_file_and_no_secret(muster):
    assert muster("lookup", "password", "--explain", "--extension", "pp_role=web").stdout.splitlines() == [
        "Looking up 'password' with the first strategy",
        "  Environment layer (hiera.yaml)",
        "    Level 'Roles' (yaml_data)",
        "      data/web.yaml (from %{trusted.extensions.pp_role}.yaml)",
        "        no such key",
        "      data/.yaml (from %{::tier}.yaml)",
        "        no such file",
        "    Level 'Common' (yaml_data)",
        "      data/common.yaml",
        "        found: Sensitive [value redacted]",
        "  Result: Sensitive [value redacted]",
        "Converted by lookup_options: 'Sensitive'",
    ]


def test_a_missing_key_is_explained_and_fails(muster):
    result = muster("lookup", "port", "--explain")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "  Not found")
    assert "Did you mean ports?" in result.stderr


def test_validate_finds_a_cycle_only_when_given_facts(muster):
    assert muster("validate").stdout == "Checked 4 files: 0 errors, 0 warnings\n"
    result = muster("validate", ".", "--facts-dir", "facts", "--json")
    [error] = json.loads(result.stdout)["errors"]
    assert (result.exit_code, error["nodes"]) == (1, ["b"])
    assert "Notify[a] -> Notify[b] -> Notify[a]" in error["message"]


def test_validate_checks_just_the_files_that_it_is_given(muster, tmp_path):
    write_files(tmp_path, {"manifests/bad.pp": "class {", "data/bad.yaml": "["})
    result = muster("validate", "manifests/site.pp", "data/bad.yaml")
    assert (result.exit_code, result.stdout) == (1, "Checked 2 files: 1 error, 0 warnings\n")


def test_validate_does_not_pass_a_folder_with_nothing_to_check(muster):
    assert muster("validate", "facts").exit_code == 1


def test_graph_draws_a_cycle_in_red(muster):
    assert '"Notify[a]" -> "Notify[b]" [label=before, color=red];' in muster("graph", "--facts", "facts/b.yaml").stdout
    assert muster("graph", "--format", "svg").stdout.startswith("<svg")
