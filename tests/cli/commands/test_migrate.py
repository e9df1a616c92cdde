import json

import pytest

from tests.support.commands import muster
from tests.support.repos import write_files

SITE = """
    file { '/etc/motd': content => "${facts['kernel']}\\n", backup => main }
    file { '/etc/big': source => 'puppet:///extra/big' }
    filebucket { 'main': path => false }
    package { 'tool': provider => 'zypper' }
    user { 'db': password => Sensitive('hunter2') }
    gadget { 'one': }
    Notify <<| |>>
    """
CODE = {
    "manifests/site.pp": SITE,
    "modules/m/lib/puppet/type/gadget.rb": "Puppet::Type.newtype(:gadget) { newparam(:name) }",
}
EXPORT = {"certname": "db", "type": "Notify", "title": "hello", "tags": ["notify"], "parameters": {}, "exported": True}


@pytest.fixture
def check(tmp_path):
    write_files(tmp_path / "code", CODE)
    write_files(tmp_path / "facts", {"web.json": '{"kernel": "Linux"}'})
    muster("compile", "--code", tmp_path / "code", "--facts-dir", tmp_path / "facts", "--out", tmp_path / "catalogs")
    folders = [part for name in ("code", "facts", "catalogs") for part in (f"--{name}", tmp_path / name)]
    return lambda *more: muster("migrate", "check", *folders, *more)


def test_an_identical_node_is_listed_with_what_it_needs(check, tmp_path):
    saved = tmp_path / "catalogs/web.json"
    saved.write_bytes(("\x1b[mNotice: Compiled catalog\x1b[0m\r\n" + saved.read_text()).encode("utf-8-sig"))
    done = check("--json")
    (node,) = json.loads(done.stdout)["nodes"]
    assert (done.exit_code, node["status"], node["bridged"]) == (0, "identical", ["gadget", "package (zypper)"])
    assert ["'extra'" in each for each in node["obstacles"]] == [True]


def test_a_mount_is_an_obstacle_until_its_node_may_read_it(check, tmp_path):
    def obstacles(allowed):
        (tmp_path / "fileserver.conf").write_text(f"[extra]\npath /srv\nallow {allowed}")
        done = check("--json", "--fileserver-conf", tmp_path / "fileserver.conf")
        return json.loads(done.stdout)["nodes"][0]["obstacles"]

    assert obstacles("web") == []
    assert obstacles("db") == ["fileserver.conf does not allow web to read the mount extra"]


def test_differences_are_shown_without_secrets(check, tmp_path):
    saved = tmp_path / "catalogs/web.json"
    saved.write_text(saved.read_text().replace("Linux", "Minix").replace("hunter2", "hunter3"))
    (tmp_path / "exports.json").write_text(json.dumps([EXPORT]))
    done = check("--exports", tmp_path / "exports.json")
    assert done.exit_code == 1
    for words in ("web: different", "~ File[/etc/motd]", "-     Minix", "~ User[db]", "+ Notify[hello]", "1 different"):
        assert words in done.stdout
    assert "hunter" not in done.stdout


def test_a_node_that_cannot_be_compared_fails_alone(check, tmp_path):
    catalog = (tmp_path / "catalogs/web.json").read_text()
    saved = {
        "nofacts": catalog,
        "empty": "",
        "cut": catalog[:90],
        "list": "[]",
        "dev": catalog.replace("production", "dev"),
    }
    write_files(tmp_path / "catalogs", {f"{name}.json": text for name, text in saved.items()})
    write_files(tmp_path / "facts", {f"{name}.json": "{}" for name in saved if name != "nofacts"})
    errors = {node["name"]: node["error"] for node in json.loads(check("--json").stdout)["nodes"]}
    assert errors.pop("web") is None
    wanted = {
        "nofacts": "no facts",
        "empty": "no JSON",
        "cut": "not valid JSON",
        "list": "not a catalog",
        "dev": "environment dev",
    }
    assert [name for name, words in wanted.items() if words not in errors[name]] == []


def test_it_says_where_each_report_processor_would_be_found(check, tmp_path):
    write_files(tmp_path / "code", {"modules/m/lib/puppet/reports/tagmail.rb": ""})
    in_module = {"name": "tagmail", "source": "module", "module": "m"}
    assert json.loads(check("--json").stdout)["report_processors"] == [in_module]
    said = check("--reports", "log, tagmail, puppetdb, foreman").stdout
    for line in ("log: built in", "tagmail: from the module m", "puppetdb: not needed", "foreman: in no module"):
        assert line in said
