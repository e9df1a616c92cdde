"""With no worker to ask, a node applies only a catalog that is its own."""

import shutil

import pytest

FIRST, SECOND = "node1.example.com", "node2.example.com"


@pytest.mark.slow
def test_no_catalog_of_another_node_or_environment_stands_in_for_the_fleet(start_fleet, tmp_path):
    (tmp_path / "manifests").mkdir()
    (tmp_path / "manifests/site.pp").write_text('file { "${facts[sandbox]}/who": content => $trusted[certname] }')
    fleet = start_fleet(tmp_path, agents=2)
    fleet.run()
    fleet.stop("worker1", FIRST, SECOND)
    (fleet.sandbox(SECOND) / "who").unlink()
    shutil.copy(fleet.agent_folder(SECOND) / "catalog.json", fleet.agent_folder(FIRST))
    fleet.add_agent(FIRST, catalog_seconds=1)
    fleet.add_agent(SECOND, catalog_seconds=1, environment="canary")
    results = fleet.run(status=1)
    assert f"it is for {SECOND}, and this node is {FIRST}" in results[FIRST]["error"]
    assert "it is for the environment production, and this node is in canary" in results[SECOND]["error"]
    assert not (fleet.sandbox(SECOND) / "who").exists()
