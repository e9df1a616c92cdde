"""A private RabbitMQ node on loopback, with mutual TLS, that keeps all of its state in one folder."""

import os
import secrets
import shutil
import socket
from pathlib import Path
from typing import Final

from muster.local.processes import Processes, free_ports
from muster_proto.errors import Refused
from muster_proto.runtime.storage import read_record, write_file, write_record

FORMAT: Final = 1
PORTS: Final = ("amqps", "admin", "epmd", "distribution")
SERVER_FOLDERS: Final = ("/usr/lib/rabbitmq/bin", "/usr/lib64/rabbitmq/bin")
"""Searched before the PATH, where distributions put a wrapper that switches to the system's broker user."""
ERLANG_FLAGS: Final = (
    "-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} -ssl ssl_pem_cache_clean 3000"
)
"""The last has it notice a new certificate or CA within seconds, instead of two minutes."""
HOSTS: Final = ("localhost", "127.0.0.1")


def find_programs() -> tuple[str, str]:
    """rabbitmq-server and epmd."""
    server = shutil.which("rabbitmq-server", path=os.pathsep.join((*SERVER_FOLDERS, *os.get_exec_path())))
    epmd = shutil.which("epmd")
    if not server or not epmd:
        raise Refused("A local fleet needs RabbitMQ. On Debian or Ubuntu: apt-get install rabbitmq-server")
    return server, epmd


class LocalBroker:
    """The RabbitMQ node of a local fleet: its ports, its admin login and its configuration."""

    def __init__(self, folder: Path) -> None:
        """`identity` must hold its credentials before `start`."""
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.identity = folder / "identity"
        record = read_record(folder / "node.json", FORMAT) or {"password": secrets.token_hex(16), "ports": {}}
        self._password = record["password"]
        self._ports = free_ports(PORTS, record["ports"])
        write_record(folder / "node.json", FORMAT, {"password": self._password, "ports": self._ports})
        self.addresses = (f"127.0.0.1:{self._ports['amqps']}",)
        self.admin_url = f"http://admin:{self._password}@127.0.0.1:{self._ports['admin']}"

    def start(self, processes: Processes, programs: tuple[str, str] | None = None) -> None:
        """Returns before the node is ready."""
        server, epmd = programs or find_programs()
        write_file(self.folder / "rabbitmq.conf", self._configuration().encode())
        write_file(self.folder / "enabled_plugins", b"[rabbitmq_auth_mechanism_ssl,rabbitmq_management].\n")
        self.start_port_mapper(processes, epmd)
        processes.start("broker", "broker", [server], self._variables())

    def start_port_mapper(self, processes: Processes, epmd: str) -> None:
        if not processes.find("epmd"):
            processes.start("epmd", "epmd", [epmd, "-address", "127.0.0.1", "-port", str(self._ports["epmd"])])
            processes.wait_until("epmd", lambda: _listens(self._ports["epmd"]))

    def wait_until_ready(self, processes: Processes) -> None:
        processes.wait_until("broker", lambda: _listens(self._ports["admin"]) and _listens(self._ports["amqps"]))

    def _configuration(self) -> str:
        settings = {
            "listeners.tcp": "none",
            "listeners.ssl.default": self.addresses[0],
            "ssl_options.cacertfile": f"{self.identity}/ca.pem",
            "ssl_options.certfile": f"{self.identity}/certificate.pem",
            "ssl_options.keyfile": f"{self.identity}/key.pem",
            "ssl_options.verify": "verify_peer",
            "ssl_options.fail_if_no_peer_cert": "true",
            "max_message_size": 16 * 2**20,
            "auth_mechanisms.1": "EXTERNAL",
            "ssl_cert_login_from": "common_name",
            "management.tcp.ip": "127.0.0.1",
            "management.tcp.port": self._ports["admin"],
            "default_user": "admin",
            "default_pass": self._password,
            "log.console": "true",
            "log.console.level": "warning",
            "log.file": "false",
        }
        return "".join(f"{name} = {value}\n" for name, value in settings.items())

    def _variables(self) -> dict[str, str]:
        folder = self.folder
        return {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(self._ports["epmd"]),
            "ERL_CRASH_DUMP_SECONDS": "0",
            "RABBITMQ_NODENAME": "muster@localhost",
            "RABBITMQ_DIST_PORT": str(self._ports["distribution"]),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_CONFIG_FILES": str(folder / "conf.d"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "log"),
            "RABBITMQ_SCHEDULER_BIND_TYPE": "u",
            "RABBITMQ_MAX_NUMBER_OF_PROCESSES": "262144",
            # With this set, the script becomes the broker instead of staying as its parent.
            "RABBITMQ_ALLOW_INPUT": "true",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": ERLANG_FLAGS,
        }


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
