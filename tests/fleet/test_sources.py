"""Links and empty folders in sources, by each of the three ways that they reach a node."""

import pytest

from tests.support.fleet import muster, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.linked_files import EXPECTED, found_in, write_linked_code
from tests.support.puppet import StockAgent
from tests.support.repos import write_files

SANDBOX_FACT = "Facter.add(:sandbox) { setcode { File.join(Dir.home, 'sandbox') } }"


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), orchestrator=GATEWAY_NAMES) as fleet:
        yield fleet


def test_apply_copies_links_and_empty_folders(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.setenv("FACTER_sandbox", str(tmp_path / "out"))
    done = muster("apply", "--code", write_linked_code(tmp_path), "--vardir", tmp_path / "var", status=None)
    assert found_in(tmp_path / "out") == EXPECTED
    assert "gone in the source puppet:///modules/m/bad leads nowhere" in done.stdout + done.stderr


def test_the_agent_copies_links_and_empty_folders_and_sees_them_change(fleet, tmp_path):
    code, node = write_linked_code(tmp_path), fleet.nodes[0]
    fleet.deploy(code)
    assert "leads nowhere" in fleet.run(status=1)[node]["error"]
    assert found_in(fleet.sandbox(node)) == EXPECTED

    served = code / "modules/m/files/bad"
    (served / "gone").unlink()
    (served / "gone").symlink_to("elsewhere")
    assert "a link to elsewhere" in fleet.muster("plan", code, "--json").stdout
    fleet.deploy(code)
    fleet.run(status=1)
    assert found_in(fleet.sandbox(node))["manage-bad/gone"] == "-> elsewhere"

    (served / "new").mkdir()
    fleet.deploy(code)
    fleet.run(status=1)
    assert found_in(fleet.sandbox(node))["manage-bad/new"] == "folder"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_puppets_agent_copies_links_and_empty_folders(fleet, tmp_path):
    fleet.deploy(write_files(write_linked_code(tmp_path), {"modules/m/lib/facter/sandbox.rb": SANDBOX_FACT}))
    with running_gateway(fleet) as gateway:
        agent = StockAgent(tmp_path / "agent", "web1.example.com", gateway.port)
        agent.offer_token(fleet.context.join_token())
        assert "gone leads nowhere" in agent.test(status=2)
    assert found_in(agent.sandbox) == EXPECTED
