import json
import subprocess
import sys

import pytest

from tests.support.commands import muster
from tests.support.repos import write_files

SITE = """
node /^web/ {
  class { 'web': password => Sensitive('hunter2') }
  @@notify { "member ${trusted['certname']}": message => $facts['ip'] }
}
class web (Sensitive $password) {}
node 'lb' {
  $query = 'inventory[facts.ip] { resources { type = "Class" and title = "Web" } order by certname desc }'
  notify { 'backends': message => puppetdb_query($query).map |$row| { $row['facts.ip'] } }
  Notify <<| |>>
}
"""
FACTS = {"web1.json": '{"ip": "10.0.0.1"}', "web2.yaml": "ip: 10.0.0.2", "lb.json": '{"ip": "10.0.0.9"}'}
SAVED = ("--saved-facts", "facts", "--saved-catalogs", "first")


@pytest.fixture(autouse=True)
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"manifests/site.pp": SITE}))
    write_files(tmp_path / "facts", FACTS)
    (tmp_path / "none").mkdir()
    saved = ("--saved-facts", "facts", "--saved-catalogs", "none")
    assert muster("compile", "--facts-dir", "facts", *saved, "--with-exports", "--out", "first").exit_code == 0


def messages(catalog):
    resources = json.loads(catalog)["resources"]
    return {each["title"]: each["parameters"]["message"] for each in resources if each["type"] == "Notify"}


def ask(query, *saved):
    return muster("eval", "--json", *saved, f"puppetdb_query('{query}')")


def test_queries_and_collectors_see_the_catalogs_of_an_earlier_pass():
    assert messages(muster("compile", "--node", "lb", *SAVED).stdout) == {
        "backends": ["10.0.0.2", "10.0.0.1"],
        "member web1": "10.0.0.1",
        "member web2": "10.0.0.2",
    }


def test_each_command_that_compiles_takes_the_saved_fleet():
    assert muster("validate", "--facts-dir", "facts", "--jobs", 2, *SAVED).exit_code == 0
    assert "member web2" in muster("graph", "--node", "lb", *SAVED).stdout
    assert muster("lookup", "key", "--default", "x", "--compile", "--node", "lb", *SAVED).stdout == "x\n"


def test_migrate_check_answers_queries_from_what_it_compares():
    muster("compile", "--facts-dir", "facts", *SAVED, "--with-exports", "--out", "second")
    assert "3 identical" in muster("migrate", "check", "--facts", "facts", "--catalogs", "second").stdout


def test_a_query_sees_no_sensitive_value():
    answer = ask('resources[parameters] { title = "Web" limit 1 }', *SAVED)
    assert json.loads(answer.stdout) == [{"parameters": {"password": "[hidden]"}}]


def test_puppetdbs_copy_of_a_catalog_brings_its_exports(tmp_path):
    export = {"type": "Notify", "title": "old", "tags": [], "parameters": {"message": "hi"}, "exported": True}
    copy = {"certname": "old", "resources": {"href": "", "data": [export]}, "edges": {"href": "", "data": []}}
    write_files(tmp_path / "none", {"old.json": json.dumps(copy)})
    done = muster("compile", "--node", "lb", "--saved-facts", "facts", "--saved-catalogs", "none")
    assert messages(done.stdout) == {"backends": [], "old": "hi"}


@pytest.mark.parametrize(
    ("query", "saved", "words"),
    [
        ("nodes {}", (), "--saved-facts"),
        ("resources {}", SAVED[:2], "no saved catalogs"),
        ("facts {}", SAVED[2:], "no saved facts"),
        ("reports {}", SAVED, "only a fleet has"),
        ("nodes {", SAVED, "position 8"),
    ],
)
def test_a_query_that_the_files_cannot_answer_is_an_error(query, saved, words):
    done = ask(query, *saved)
    assert done.exit_code == 1
    assert words in done.stderr


def test_a_damaged_catalog_is_an_error_and_not_a_missing_node(tmp_path):
    (tmp_path / "first/web1.json").write_text('{"resources": [')
    assert "web1.json:1: not valid JSON" in muster("compile", "--node", "lb", *SAVED).stderr


def test_saved_catalogs_are_not_overwritten_while_they_are_read():
    assert muster("compile", "--facts-dir", "facts", *SAVED, "--out", "first").exit_code == 2


@pytest.mark.parametrize(
    ("options", "unwanted"), [(("--node", "web1"), {"lark", "sqlalchemy"}), (("--node", "lb", *SAVED), set())]
)
def test_a_compile_loads_none_of_the_servers_libraries_but_sql_for_a_query(options, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "muster", "compile", *options]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "muster_language" in loaded
    assert not loaded & {"fastapi", "pika", "httpx", "structlog", "google.protobuf", *unwanted}
