import pytest

from tests.support.fleet import running_fleet
from tests.support.repos import write_files
from tests.support.shop import ask

SITE = """
file { "${facts['sandbox']}/versions":
  content => Deferred('inline_epp', ["${settings::strict} ${facts['puppetversion']} <%= \\$settings::strict %>"]),
}
"""
AS_7, AS_8 = "warning 7.23.0 warning", "error 8.10.0 error"


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    with running_fleet(broker, folder / "fleet", agents=2, agent={"interval": 0}) as fleet:
        fleet.code = folder / "code"
        write_files(fleet.code, {"manifests/site.pp": SITE})
        fleet.deploy(fleet.code)
        fleet.run()
        yield fleet


def chosen(fleet):
    return {row["name"]: row["puppet"] for row in ask(fleet, "environments")["environments"]}


def written(fleet):
    return [(fleet.sandbox(node) / "versions").read_text() for node in fleet.nodes]


@pytest.mark.slow
def test_a_switch_is_planned_rolled_out_kept_and_rolled_back(fleet, tmp_path):
    assert (chosen(fleet), written(fleet)) == ({"production": None}, [AS_7, AS_7])
    assert [node["name"] for node in ask(fleet, "plan", fleet.code, "--puppet", "8")["nodes"]] == fleet.nodes

    ask(fleet, "deploy", fleet.code, "--puppet", "8", "--canary", "1", "--wait", "2m")
    assert (chosen(fleet), written(fleet)) == ({"production": 8}, [AS_8, AS_8])
    assert all(node["cached"] for node in fleet.run().values())

    write_files(tmp_path, {"manifests/site.pp": SITE, "README": "Nothing reads this."})
    assert fleet.deploy(tmp_path)["touched"] == []
    fleet.deploy(tmp_path, "branch")
    fleet.deploy(tmp_path, "old", puppet=7)
    assert chosen(fleet) == {"production": 8, "branch": 8, "old": 7}

    fleet.post("/environments/production/rollback", {})
    fleet.post("/environments/production/rollback", {})
    fleet.run()
    assert (chosen(fleet)["production"], written(fleet)) == (None, [AS_7, AS_7])


@pytest.mark.slow
def test_an_unknown_version_is_refused(fleet):
    assert "'9' is not one of" in fleet.muster("deploy", fleet.code, "--puppet", "9", status=2).stderr
