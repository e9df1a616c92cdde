import json

import pytest

from tests.support.commands import muster
from tests.support.eyaml import KeyPair
from tests.support.repos import write_files

HIERA = """
version: 5
hierarchy:
  - {name: secrets, lookup_key: eyaml_lookup_key, path: "%{role}.eyaml", options: {pkcs7_private_key: key.pem}}
"""
SITE = """
class db (String $password, Integer $port) {
  file { '/etc/db': content => "port=${port}\\npassword=${password}\\nhash=${sha256($password)}\\nend\\n" }
  user { 'db': password => Sensitive(md5($password)) }
  exec { "/bin/login ${password}": before => File['/etc/db'] }
}
"""
CLASSIFIER = '#!/bin/sh\necho "{classes: {db: {port: 5}}, parameters: {role: data, asked: $1}}"\n'
CLASSIFIED = ("--classifier", "classify")
CHECK = ("migrate", "check", "--facts", "facts", "--catalogs", "real", *CLASSIFIED)


@pytest.fixture(autouse=True)
def repo(tmp_path, monkeypatch):
    """Real catalogs in `real`, and no key left."""
    keys = KeyPair()
    files = {
        "hiera.yaml": HIERA,
        "manifests/site.pp": SITE,
        "data/data.eyaml": f"db::password: {keys.encrypt(b'hunter2 & co')}",
        "key.pem": keys.pem,
        "classify": CLASSIFIER,
        "facts/db1.json": "{}",
    }
    monkeypatch.chdir(write_files(tmp_path, files))
    (tmp_path / "classify").chmod(0o755)
    assert muster("compile", "--facts-dir", "facts", "--out", "real", *CLASSIFIED).exit_code == 0
    (tmp_path / "key.pem").unlink()


def test_the_classifier_gives_variables_to_eval_and_lookup():
    assert muster("eval", "$asked", "--node", "db1", *CLASSIFIED).stdout == "db1\n"
    assert muster("lookup", "db::password", "--no-decrypt", *CLASSIFIED).stdout.startswith("NOT_DECRYPTED_")


def test_a_failing_classifier_is_quoted_on_standard_error(tmp_path):
    (tmp_path / "classify").write_text("#!/bin/sh\necho no such host >&2\nexit 3\n")
    done = muster("compile", *CLASSIFIED)
    assert (done.exit_code, done.stdout) == (1, "")
    assert "no such host" in done.stderr
    assert "status 3" in done.stderr


def test_a_classifier_that_names_another_environment_is_a_warning(tmp_path):
    (tmp_path / "classify").write_text("#!/bin/sh\necho 'environment: dev'\n")
    assert "in the environment dev" in muster("compile", *CLASSIFIED).stderr


def test_placeholders_are_given_only_when_asked_for_and_with_a_warning():
    refused = muster("compile", *CLASSIFIED)
    assert (refused.exit_code, "--no-decrypt" in refused.stderr) == (1, True)
    done = muster("compile", "--no-decrypt", *CLASSIFIED)
    assert "password=NOT_DECRYPTED_" in done.stdout
    assert "must not be applied" in done.stderr
    assert muster("validate", "--facts-dir", "facts", "--no-decrypt", *CLASSIFIED).exit_code == 0


@pytest.mark.parametrize("command", ["apply", "deploy", "plan", "up", "worker"])
def test_no_command_that_reaches_a_node_takes_placeholders(command):
    assert "--no-decrypt" not in muster(command, "--help").stdout


def test_what_comes_from_a_secret_is_no_difference_without_the_key():
    done = muster(*CHECK, "--no-decrypt")
    assert (done.exit_code, "was not compared" in done.stdout) == (0, True)


@pytest.mark.parametrize(("before", "after"), [("port=5", "port=6"), ("hash=", "sum="), ("end", "fin")])
def test_the_text_around_a_secret_is_compared_and_not_shown(tmp_path, before, after):
    saved = tmp_path / "real/db1.json"
    saved.write_text(saved.read_text().replace(before, after))
    done = muster(*CHECK, "--no-decrypt", "--json")
    assert [change["resource"] for change in json.loads(done.stdout)["nodes"][0]["changes"]] == ["File[/etc/db]"]
    assert "hunter2" not in done.stdout


def test_groups_that_were_converted_with_no_fleet_classify_beside_the_classifier(tmp_path):
    root = {"id": "0", "parent": "0", "name": "All Nodes", "rule": ["~", "name", "^db"], "variables": {"tier": "back"}}
    (tmp_path / "export.json").write_text(json.dumps([root]))
    (tmp_path / "groups.yaml").write_text(muster("groups", "convert", "export.json").stdout)
    evaluated = muster("eval", '"${tier} ${role}"', "--node", "db1", "--groups", "groups.yaml", *CLASSIFIED)
    assert evaluated.stdout == "back data\n"
