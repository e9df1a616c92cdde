"""What the services show to a network, and what they would decode."""

import ast
import asyncio
import ipaddress
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest

from muster_agent.service.settings import Settings as AgentSettings
from muster_orchestrator.apps import operator_app
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.settings import Settings as OrchestratorSettings
from muster_worker.settings import Settings as WorkerSettings

ROOT = Path(__file__).parents[2]
PACKAGES = ("agent", "cli", "gateway", "language", "model", "orchestrator", "proto", "worker")
UNSAFE_MODULES = {"pickle", "_pickle", "shelve", "dill", "cloudpickle"}
UNSAFE_YAML = {"unsafe_load", "full_load", "Loader", "CLoader", "UnsafeLoader", "CUnsafeLoader", "FullLoader"}


def test_every_listener_is_on_loopback_unless_an_operator_moves_it(broker, fleet):
    assert (OrchestratorSettings().listen, OrchestratorSettings().operator_listen) == ("127.0.0.1", "127.0.0.1")
    assert (WorkerSettings().metrics_listen, AgentSettings().metrics_listen) == ("127.0.0.1:0", "")
    leaders = [*map(fleet.processes.find, ("orchestrator", "worker1")), *map(broker.processes.find, ("broker", "epmd"))]
    for leader in leaders:
        hosts = {each.laddr.ip for each in leader.net_connections() if each.status == psutil.CONN_LISTEN}
        assert hosts
        assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    agent = fleet.processes.find("node1.example.com")
    assert psutil.CONN_LISTEN not in {each.status for each in agent.net_connections()}


def test_metrics_name_no_node_and_no_resource(fleet, rogue):
    rogue.ask(environment="made_up")
    fleet.wait_for_workers_to_be_listed()
    texts = [httpx.get(url, trust_env=False, timeout=60).text for url in fleet.get("/status")["metrics"]]
    assert ["muster_" in text for text in texts] == [True, True]
    for word in ("example.com", "File[", str(fleet.sandbox("node1.example.com")), "made_up"):
        assert word not in "".join(texts)


@pytest.mark.parametrize("path", ["/metrics", "/discovery/workers"])
def test_metrics_need_a_token_once_the_port_leaves_loopback(fleet, path):
    """The application is called in process, so nothing listens."""
    settings = replace(fleet.context.settings, operator_listen="0.0.0.0", open_metrics=False)
    with (
        closing(Orchestrator(replace(fleet.context, settings=settings))) as service,
        closing(fleet.client()) as operator,
    ):
        web = httpx.AsyncClient(transport=httpx.ASGITransport(operator_app(service)), base_url="https://localhost")
        for headers, status in (({}, 401), ({"Authorization": f"Bearer {operator.config.token}"}, 200)):
            assert asyncio.run(web.get(path, headers=headers)).status_code == status


def test_no_source_loads_a_pickle_or_unsafe_yaml():
    found = []
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        text = path.read_text()
        if any(word in text for word in ("yaml", *UNSAFE_MODULES)):
            for node in ast.walk(ast.parse(text)):
                names = {getattr(node, field, None) for field in ("name", "module", "attr")}
                if isinstance(node, ast.alias | ast.ImportFrom | ast.Attribute):
                    found += [(path, name) for name in names & (UNSAFE_MODULES | UNSAFE_YAML)]
    assert found == []
