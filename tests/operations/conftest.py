from contextlib import closing

import pytest

from tests.support.fleet import running_fleet
from tests.support.shop import write_shop


@pytest.fixture(scope="module")
def orchestrator_settings():
    return {}


@pytest.fixture(scope="module")
def shop(broker, tmp_path_factory, orchestrator_settings):
    """Two web nodes and a database node, which a module's tests share."""
    folder = tmp_path_factory.mktemp("shop")
    with running_fleet(
        broker, folder / "fleet", agents=3, orchestrator=orchestrator_settings, agent={"interval": 0}
    ) as fleet:
        fleet.code = write_shop(folder / "code")
        for node, role in zip(fleet.nodes, ("web", "web", "db"), strict=True):
            fleet.set_facts(node, role=role)
        with closing(fleet.client()) as fleet.api:
            yield fleet


@pytest.fixture
def fleet(shop):
    """The shop, converged on its first code."""
    deploy = shop.deploy(shop.code)
    unwell = shop.api.get("/nodes", target="status = failed or pending > 0")["items"]
    if names := deploy["touched"] + [node["name"] for node in unwell]:
        job = shop.api.post("/jobs", {"target": ",".join(names), "wait": 120})
        *_, ended = shop.api.follow(f"/jobs/{job['id']}")
        assert ended["state"] == "succeeded", shop.api.get(f"/jobs/{job['id']}/nodes")
    return shop
