import json

from muster_agent.resource import Resource
from muster_agent.service.last_good import CachedCatalog, LastGood
from muster_agent.survey import as_code
from muster_proto.messages import Catalog
from muster_proto.wire.packing import pack
from tests.support.commands import muster
from tests.support.machine import Machine


def test_resource_prints_one_resource_as_code():
    assert muster("resource", "group", "root").stdout == "group { 'root':\n  ensure => 'present',\n  gid    => 0,\n}\n"
    assert "ensure => 'absent'" in muster("resource", "user", "no-such-user").stdout
    assert "no resource type nothing" in muster("resource", "nothing").stderr


def test_what_resource_prints_describes_the_machine_as_it_is(tmp_path):
    code = "".join(muster("resource", kind).stdout for kind in ("user", "group", "host"))
    assert code.count("ensure") > 10
    assert Machine(tmp_path).apply(code, noop=True)["resources"] == []


def test_odd_text_stays_text_in_the_code(tmp_path):
    code = as_code(Resource("notify", "it's \\", {"message": '\x1b"${fail(1)}\n'}))
    assert code == """notify { 'it\\'s \\\\':\n  message => "\\u{1B}\\"\\${fail(1)}\\u{A}",\n}\n"""


def test_unmanaged_leaves_out_what_the_catalog_names(tmp_path):
    resources = [{"type": "Package", "title": "shell", "parameters": {"name": "dash"}}]
    (tmp_path / "catalog.json").write_text(json.dumps({"resources": resources}))
    result = muster("resource", "package", "--unmanaged", "--catalog", tmp_path / "catalog.json", "--json")
    titles = {each["title"] for each in json.loads(result.stdout)["resources"]}
    assert titles & {"dash", "dpkg"} == {"dpkg"}


def test_unmanaged_reads_the_agents_last_catalog(tmp_path):
    arguments = ("resource", "user", "--unmanaged", "--state-dir", tmp_path)
    assert "No agent has left a catalog" in muster(*arguments).stderr
    document = pack({"catalog": {"resources": [{"type": "User", "title": "root"}]}})
    LastGood(tmp_path / "catalog.json").save(CachedCatalog(Catalog(document=document), "production", "1", ""))
    code = muster(*arguments).stdout
    assert ("user { 'root':" in code, "user { 'daemon':" in code) == (False, True)
