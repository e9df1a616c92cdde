"""An orchestrator, workers and agents as real processes on loopback, with all of their state in one folder."""

import http.client
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Final

import tomli_w

from muster.errors import CommandError
from muster.local.processes import Processes, free_ports
from muster.local.rabbitmq import HOSTS
from muster.operator.client import Client
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.context import AppContext
from muster_orchestrator.settings import Settings
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Unavailable
from muster_proto.fleet.membership import FLEET_FILE, load_membership
from muster_proto.pki.certificates import Issuer
from muster_proto.pki.credentials import Credentials
from muster_proto.runtime.children import python_command
from muster_proto.runtime.settings import load_settings
from muster_proto.runtime.storage import write_file

MEMBER_DAYS: Final = 3650
"""A local fleet may lie stopped for longer than a certificate's usual life, with nothing there to renew it."""


def node_name(number: int) -> str:
    return f"node{number}.example.com"


class LocalFleet:
    """The services of a fleet in one folder. Its `start_` methods return at once, so they can start side by side."""

    def __init__(
        self,
        folder: Path,
        broker: Broker,
        broker_admin: str,
        *,
        issuer: Issuer | None = None,
        ports: Mapping[str, int] | None = None,
        orchestrator: Mapping[str, Any] | None = None,
    ) -> None:
        self.folder = folder
        self.processes = Processes(folder)
        self.operator_config = folder / "operator.toml"
        self.ports = free_ports(("port", "operator_port"), ports)
        self.worker_ports: dict[str, int] = {}
        settings = {
            "state_dir": str(folder / "orchestrator"),
            "names": list(HOSTS),
            "broker_admin": broker_admin,
            "broker": {"addresses": list(broker.addresses), "virtual_host": broker.virtual_host},
            "open_metrics": True,
            "certificate_days": MEMBER_DAYS,
            **self.ports,
            **(orchestrator or {}),
        }
        config = _write_config(folder / "orchestrator.toml", settings)
        self.context: AppContext = bootstrap(load_settings(Settings, config, {}), issuer)

    def sandbox(self, node: str) -> Path:
        return self.folder / "nodes" / node

    def agent_folder(self, node: str) -> Path:
        """It holds agent.toml, the agent's state, and facts.d for the node's own facts."""
        return self.folder / "agents" / node

    def write_operator_config(self, modulepath: Sequence[str | Path] = ()) -> None:
        self.context.write_operator_config(self.operator_config, self.processes.path, modulepath)

    def client(self) -> Client:
        return Client.from_file(self.operator_config)

    def start_orchestrator(self) -> None:
        self._start("orchestrator", "orchestrator", self.folder / "orchestrator.toml")

    def start_worker(self, name: str, **settings: Any) -> None:
        folder = self.folder / "workers" / name
        port = self.worker_ports[name] = free_ports(["metrics"])["metrics"]
        own = {"name": name, "state_dir": str(folder), "metrics_listen": f"127.0.0.1:{port}"}
        self._start(
            "worker", name, _write_config(folder / "worker.toml", self._joining(folder, "worker") | own | settings)
        )

    def start_agent(self, node: str, **settings: Any) -> None:
        folder = self.agent_folder(node)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for each in (self.sandbox(node), folder / "facts.d"):
            each.mkdir(parents=True, exist_ok=True)
        own = {
            "name": node,
            "state_dir": str(folder),
            "run_at_start": False,
            "facts_dirs": [str(folder / "facts.d")],
            "facts": {"sandbox": str(self.sandbox(node)), **settings.pop("facts", {})},
        }
        self._start("agent", node, _write_config(folder / "agent.toml", self._joining(folder, "node") | own | settings))

    def wait_for_orchestrator(self) -> None:
        self.processes.wait_until("orchestrator", lambda: _is_ready(self.ports["operator_port"]))

    def wait_for_worker(self, name: str) -> None:
        self.processes.wait_until(name, lambda: _is_ready(self.worker_ports[name]))

    def wait_for_agent(self, node: str) -> None:
        self.processes.wait_until(node, (self.agent_folder(node) / "identity" / FLEET_FILE).exists)
        self.processes.wait_until(node, lambda: self._is_listening(node))

    def wait_for_workers_to_be_listed(self) -> None:
        """`muster status` names a worker once the orchestrator has heard from it."""
        with closing(self.client()) as client:
            for name in self.processes.running("worker"):
                self.processes.wait_until(name, lambda: _lists(client, self.worker_ports[name]))  # noqa: B023

    def _joining(self, folder: Path, role: str) -> dict[str, Any]:
        addresses = {
            "orchestrators": [f"https://127.0.0.1:{self.ports['port']}"],
            "brokers": list(self.context.settings.broker.addresses),
        }
        if (folder / "identity" / FLEET_FILE).exists():
            return addresses
        return {**addresses, "token": self.context.join_token(role=role)}

    def _start(self, role: str, name: str, config: Path) -> None:
        self.processes.start(role, name, python_command("-m", "muster", role, "--config", str(config)))

    def _is_listening(self, node: str) -> bool:
        credentials = Credentials.load(self.context.settings.state_dir / "identity")
        membership = load_membership(self.agent_folder(node) / "identity")
        assert membership
        with suppress(Unavailable), self.context.settings.broker.channel(credentials) as channel:
            return bool(channel.queue_declare(membership.queue, passive=True).method.consumer_count)
        return False


def _write_config(path: Path, settings: Mapping[str, Any]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, tomli_w.dumps(settings).encode())
    return path


def _lists(client: Client, worker_port: int) -> bool:
    with suppress(CommandError):
        return f"http://127.0.0.1:{worker_port}/metrics" in client.get("/status")["metrics"]
    return False


def _is_ready(port: int) -> bool:
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection("127.0.0.1", port, 10)) as web,
    ):
        web.request("GET", "/ready")
        return web.getresponse().status == 200
    return False
