import time

import pytest

from tests.support.fleet import eventually
from tests.support.shop import ask, write_shop

NODE = "node1.example.com"
CLASSIFIER = """#!/bin/sh
echo "{classes: {web: {port: 8443}}, parameters: {asked_for: $1}, environment: staging}"
"""
SITE = "file { \"${facts['sandbox']}/who\": content => \"${asked_for} ${trusted['extensions']['pp_role']}\" }"


@pytest.mark.slow
def test_a_classifier_and_a_certificate_decide_a_catalog_and_a_freeze_holds_without_the_fleet(start_fleet, tmp_path):
    (tmp_path / "classifier").write_text(CLASSIFIER)
    (tmp_path / "classifier").chmod(0o755)
    (tmp_path / "csr_attributes.yaml").write_text("extension_requests:\n  pp_role: shop\n")
    agent = {"interval": 0, "csr_attributes": str(tmp_path / "csr_attributes.yaml")}
    fleet = start_fleet(
        write_shop(tmp_path / "production"), worker={"classifier": str(tmp_path / "classifier")}, agent=agent
    )
    fleet.deploy(write_shop(tmp_path / "staging", {"manifests/site.pp": SITE}), "staging")
    who, config = fleet.sandbox(NODE) / "who", fleet.sandbox(NODE) / "web.conf"

    fleet.run("trusted.pp_role = shop", "--wait", "2m")
    assert (who.read_text(), config.read_text().split()[1]) == (f"{NODE} shop", "8443")
    assert [node["name"] for node in ask(fleet, "nodes", "environment = staging and class = web")["nodes"]] == [NODE]

    # The node hears of the freeze from the orchestrator alone, and then has only its timer and its last good catalog.
    fleet.stop("worker1", NODE)
    fleet.muster("freeze", NODE, "--reason", "an incident")
    who.write_text("mended by hand")
    frozen = time.time()
    fleet.add_agent(NODE, interval=2, splay=0, catalog_seconds=1)
    report = eventually(lambda: fleet.get("/reports", since=frozen)["items"])[-1]
    assert (report["catalog"], report["noop"], report["pending"], who.read_text()) == (
        "last_good",
        True,
        1,
        "mended by hand",
    )

    fleet.muster("thaw", NODE)
    eventually(lambda: who.read_text() == f"{NODE} shop")
