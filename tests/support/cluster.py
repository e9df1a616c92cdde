"""RabbitMQ nodes on loopback that form one cluster, from Debian's package or from conda-forge's."""

import os
import secrets
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from muster.local.processes import Processes
from muster.local.rabbitmq import HOSTS, LocalBroker, find_programs
from muster_proto.pki.certificates import Issuer
from muster_proto.pki.identity import Role
from tests.support.broker import SharedBroker, issue
from tests.support.fleet import eventually


def rabbitmq_4():
    """The folder of RabbitMQ 4's programs. The first call installs it."""
    prefix = Path.home() / ".cache" / "muster" / "rabbitmq-4"
    if not (prefix / "bin" / "rabbitmq-server").exists():
        assert shutil.which("micromamba"), "The tests on RabbitMQ 4 need micromamba, to install it from conda-forge"
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "rabbitmq-server=4"]
        subprocess.run(command, check=True)
    return prefix / "bin"


class Member(LocalBroker):
    def __init__(self, folder, cluster):
        super().__init__(folder)
        self.name = f"{folder.name}@localhost"
        self.processes = Processes(folder)
        self._cluster = cluster
        self._password = cluster.secret
        self.admin_url = f"http://admin:{cluster.secret}@127.0.0.1:{self._ports['admin']}"
        (folder / ".erlang.cookie").touch(0o600)
        (folder / ".erlang.cookie").write_text(cluster.secret)

    def boot(self):
        """Returns before the node is ready."""
        self.start(self.processes, self._cluster.programs)

    def wait(self):
        self.wait_until_ready(self.processes)

    def kill(self):
        self.processes.stop("broker", number=signal.SIGKILL)

    def limit_memory(self, share):
        """A tiny share of the machine's memory raises the alarm."""
        self.call(f"vm_memory_monitor set_vm_memory_high_watermark [{share:f}]")

    def is_running(self):
        """A node in a partition's minority pauses: Erlang stays, and RabbitMQ stops."""
        return self.call("rabbit is_running") == "true"

    def port(self, name):
        return self._ports[name]

    def call(self, function):
        """The text of what an Erlang function gives on this node."""
        address = f"127.0.0.1:{self._ports['distribution']}"
        program = Path(shutil.which("erl")).resolve().with_name("erl_call")
        command = [program, "-address", address, "-c", self._cluster.secret, "-h", f"limit{secrets.token_hex(4)}"]
        return subprocess.run([*command, "-a", function], check=True, capture_output=True, text=True, timeout=60).stdout

    def _configuration(self):
        settings = dict(self._cluster.settings)
        if len(self._cluster.members) > 1:
            settings["cluster_formation.peer_discovery_backend"] = "classic_config"
            settings["cluster_partition_handling"] = "pause_minority"
            for number, member in enumerate(self._cluster.members, 1):
                settings[f"cluster_formation.classic_config.nodes.{number}"] = member.name
        return super()._configuration() + "".join(f"{name} = {value}\n" for name, value in settings.items())

    def _variables(self):
        return super()._variables() | {
            "RABBITMQ_NODENAME": self.name,
            "ERL_EPMD_PORT": str(self._cluster.mapper_port(self)),
            "PATH": os.pathsep.join([str(Path(self._cluster.programs[1]).parent), *os.get_exec_path()]),
        }


class Cluster(SharedBroker):
    def __init__(self, folder, size, programs=None, settings=None):
        self.issuer, self.secret, self.settings = Issuer.create(), secrets.token_hex(16), settings or {}
        self.programs = (str(programs / "rabbitmq-server"), str(programs / "epmd")) if programs else find_programs()
        self.members = [Member(folder / f"broker{number}", self) for number in range(1, size + 1)]
        self.addresses = tuple(member.addresses[0] for member in self.members)
        self.admin_url = self.members[0].admin_url
        self.admin = httpx.Client(base_url=f"{self.admin_url}/api", timeout=120, trust_env=False)
        for member in self.members:
            issue(self.issuer, member.identity, Role.BROKER, "local", hosts=HOSTS)

    def mapper_port(self, member):
        """The members find each other through the first one's port mapper, which outlives that node."""
        return self.members[0].port("epmd")

    def start(self):
        for group in (self.members[:1], self.members[1:]):
            for member in group:
                member.boot()
            for member in group:
                member.wait()
        eventually(self._is_whole)

    def _is_whole(self):
        nodes = self.admin.get("/nodes")
        return nodes.is_success and sum(node["running"] for node in nodes.json()) == len(self.members)

    def close(self):
        self.admin.close()
        for member in self.members:
            member.processes.stop("broker", "epmd", number=signal.SIGKILL)


@contextmanager
def running_cluster(folder, size=3, programs=None, settings=None):
    """`settings` are lines for rabbitmq.conf."""
    with closing(Cluster(folder, size, programs, settings)) as cluster:
        cluster.start()
        yield cluster
