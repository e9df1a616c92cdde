import time

import pytest

from tests.support.fleet import eventually
from tests.support.shop import ask, statuses, write_shop

BROKEN = {
    "data/roles/web.yaml": ("80", "666"),
    "site/web/manifests/init.pp": ("  file {", "  exec { '/bin/false': }\n  file {"),
}


@pytest.mark.parametrize(
    ("agents", "interval"), [(3, 3), pytest.param(20, 40, marks=[pytest.mark.slow, pytest.mark.timeout(1200)])]
)
def test_a_broken_change_touches_only_its_canaries_and_a_rollback_restores_them(
    start_fleet, tmp_path, agents, interval
):
    fleet = start_fleet(
        write_shop(tmp_path / "good"),
        agents=agents,
        agent={"interval": interval, "splay": interval / 2, "facts": {"role": "web"}},
    )

    def ports():
        return [(fleet.sandbox(node) / "web.conf").read_text().split()[1] for node in fleet.nodes]

    fleet.run("*", "--wait", "2m")
    result = ask(fleet, "deploy", write_shop(tmp_path / "broken", BROKEN), "--canary", "2", "--wait", "2m", status=1)
    canaries = [node["name"] for node in result["nodes"] if node["canary"]]
    assert (result["state"], len(canaries)) == ("halted", 2)
    assert sorted(statuses(result).values()) == ["failed"] * 2 + ["skipped"] * (agents - 2)

    halted = time.time()
    eventually(lambda: all(node["reported_at"] > halted + 1 for node in fleet.get("/nodes")["items"]), 250)
    assert ports() == ["666" if node in canaries else "80" for node in fleet.nodes]
    assert {
        report["node"]
        for report in fleet.get("/reports", limit=1000)["items"]
        if report["version"] == result["version"]
    } == set(canaries)

    restored = ask(fleet, "rollback", "--run")
    assert [node["name"] for node in restored["nodes"]] == sorted(canaries)
    assert ports() == ["80"] * agents
    assert [deploy["state"] for deploy in ask(fleet, "deploys")["deploys"]] == ["deployed", "rolled back", "deployed"]
