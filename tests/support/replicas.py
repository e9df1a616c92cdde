"""A fleet with several orchestrators on one PostgreSQL database."""

import shutil
import tomllib
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import httpx
import tomli_w

from muster.local.processes import free_ports
from muster.operator.client import Client
from muster_proto.amqp.broker import Broker
from tests.support.fleet import Fleet

SHARED_FILES = ("ca.pem", "ca-key.pem", "secrets.json")


class ReplicatedFleet(Fleet):
    """The replicas are `orchestrator`, `orchestrator2` and so on. Agents and workers know them all."""

    def __init__(self, folder, broker, database, replicas=2, addresses=None, **settings):
        address = Broker(addresses or broker.addresses, broker.virtual_host())
        spares = [member.admin_url for member in getattr(broker, "members", [])[1:]]
        settings = {"database": database, "spare_broker_admins": spares, **settings}
        super().__init__(folder, address, broker.admin_url, issuer=broker.issuer, orchestrator=settings)
        self.replicas = {"orchestrator": self.ports}
        for number in range(2, replicas + 1):
            self._copy_orchestrator(f"orchestrator{number}")
        self.write_operator_config()

    def _copy_orchestrator(self, name):
        (self.folder / name).mkdir(0o700)
        for file in SHARED_FILES:
            shutil.copy(self.context.settings.state_dir / file, self.folder / name)
        self.replicas[name] = free_ports(self.ports)
        settings = tomllib.loads((self.folder / "orchestrator.toml").read_text())
        settings |= {"state_dir": str(self.folder / name), **self.replicas[name]}
        (self.folder / f"{name}.toml").write_text(tomli_w.dumps(settings))

    def add_replicas(self, *names):
        for name in names or self.replicas:
            self._start("orchestrator", name, self.folder / f"{name}.toml")
        for name in names or self.replicas:
            self.processes.wait_until(name, lambda: self.is_ready(name))  # noqa: B023

    def url(self, replica):
        return f"http://127.0.0.1:{self.replicas[replica]['operator_port']}"

    def is_ready(self, replica):
        with suppress(httpx.HTTPError):
            return httpx.get(f"{self.url(replica)}/ready", trust_env=False, verify=False, timeout=30).is_success
        return False

    def client_of(self, replica):
        with closing(self.client()) as first:
            return Client(replace(first.config, url=self.url(replica)))

    def _joining(self, folder, role):
        urls = [f"https://127.0.0.1:{ports['port']}" for ports in self.replicas.values()]
        return super()._joining(folder, role) | {"orchestrators": urls}

    def close(self):
        self.kill(*self.processes.running("agent", "worker", "orchestrator"))
        self.context.close()


@contextmanager
def replicated_fleet(folder, broker, database, code, nodes, **settings):
    """Two orchestrators, a worker and the nodes, all ready."""
    with closing(ReplicatedFleet(folder, broker, database, **settings)) as fleet:
        fleet.add_replicas()
        fleet.start_worker("worker1")
        for node in nodes:
            fleet.start_agent(node)
        fleet.wait_for_worker("worker1")
        fleet.deploy(code)
        for node in nodes:
            fleet.wait_for_agent(node)
        yield fleet
