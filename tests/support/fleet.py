"""A real fleet on the session's broker, driven through the `muster` command."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from muster.local.fleet import LocalFleet, node_name
from muster.operator.deploying import deploy_folder
from muster_proto.amqp.broker import Broker
from muster_proto.runtime.children import python_command
from tests.support.reachable import as_the_unit_does


def eventually(check, seconds=120):
    """The first true answer of `check`."""
    deadline = time.monotonic() + seconds
    while not (answer := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.1)
    return answer


def muster(*arguments, config=None, status=0):
    variables = {**os.environ, **({"MUSTER_CONFIG": str(config)} if config else {})}
    command = [sys.executable, "-m", "muster", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=280)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


class Fleet(LocalFleet):
    _prefix = ()

    def muster(self, *arguments, status=0):
        return muster(*arguments, config=self.operator_config, status=status)

    def run(self, target="*", *flags, status=0):
        """Each node's result, by name."""
        nodes = json.loads(self.muster("run", target, *flags, "--json", status=status).stdout)["nodes"]
        return {node["name"]: node for node in nodes}

    def get(self, path, **query):
        with closing(self.client()) as client:
            return client.get(path, **query)

    def post(self, path, body=None):
        with closing(self.client()) as client:
            return client.post(path, body)

    def delete(self, path):
        with closing(self.client()) as client:
            return client.delete(path)

    def deploy(self, code, environment="production", modulepath=None, puppet=None):
        with closing(self.client()) as client:
            return deploy_folder(client, code, environment, modulepath, puppet)

    def add_worker(self, name, **settings):
        self.start_worker(name, **settings)
        self.wait_for_worker(name)

    def add_confining_worker(self, name, *reachable, **settings):
        """One that can switch user wherever the tests lie. Its compile user may pass to each path in `reachable`."""
        folder = self.folder / "workers" / name
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        (folder / "tmp").chmod(0o1777)
        self._prefix = ["env", f"TMPDIR={folder}/tmp", *as_the_unit_does(folder, *reachable)]
        try:
            self.start_worker(name, compile_user="nobody", **settings)
        finally:
            self._prefix = ()
        self.wait_for_worker(name)

    def _start(self, role, name, config):
        command = python_command("-m", "muster", role, "--config", str(config))
        self.processes.start(role, name, [*self._prefix, *command])

    def add_agent(self, node, **settings):
        """Also starts again an agent that was stopped. Settings are agent.toml's: interval=, facts={}..."""
        self.start_agent(node, **settings)
        self.wait_for_agent(node)

    def add_orchestrator(self):
        self.start_orchestrator()
        self.wait_for_orchestrator()

    def stop(self, *names):
        """Takes "orchestrator", a worker's name or a node's."""
        self.processes.stop(*names)

    def kill(self, *names):
        self.processes.stop(*names, number=signal.SIGKILL)

    def set_facts(self, node, **facts):
        (self.agent_folder(node) / "facts.d" / "test.json").write_text(json.dumps(facts))

    def logged(self, name):
        lines = self.processes.log(name).read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("}")]

    def worker_metric(self, series, *workers):
        """The sum of one series, such as `muster_catalog_requests_total{result="compiled"}`, over running workers."""
        ports = [self.worker_ports[name] for name in workers or self.processes.running("worker")]
        return sum(scrape(f"http://127.0.0.1:{port}/metrics", series) for port in ports)


def scrape(url, series):
    found = re.search(
        rf"^{re.escape(series)} (\S+)$", httpx.get(url, trust_env=False, verify=False, timeout=60).text, re.MULTILINE
    )
    return float(found[1]) if found else 0.0


@contextmanager
def running_fleet(
    broker, folder, code=None, *, workers=1, agents=1, modulepath=(), orchestrator=None, worker=None, agent=None
):
    """Workers are worker1..., nodes node1.example.com.... `orchestrator`, `worker` and `agent` are settings."""
    address = Broker(broker.addresses, broker.virtual_host())
    fleet = Fleet(folder, address, broker.admin_url, issuer=broker.issuer, orchestrator=orchestrator)
    fleet.nodes = [node_name(number) for number in range(1, agents + 1)]
    names = [f"worker{number}" for number in range(1, workers + 1)]
    try:
        fleet.write_operator_config(modulepath)
        fleet.add_orchestrator()
        for name in names:
            fleet.start_worker(name, **(worker or {}))
        for node in fleet.nodes:
            fleet.start_agent(node, **(agent or {}))
        for name in names:
            fleet.wait_for_worker(name)
        if code:
            fleet.deploy(code)
        for node in fleet.nodes:
            fleet.wait_for_agent(node)
        yield fleet
    finally:
        fleet.kill(*fleet.processes.running("agent", "worker", "orchestrator"))
        fleet.context.close()
        broker.remove(address.virtual_host)


@pytest.fixture
def start_fleet(broker, tmp_path_factory):
    """`start_fleet(code, workers=2, agents=5)`. For a fleet that a module shares, use `running_fleet`."""
    with ExitStack() as fleets:
        yield lambda *code, **shape: fleets.enter_context(
            running_fleet(broker, tmp_path_factory.mktemp("fleet"), *code, **shape)
        )
