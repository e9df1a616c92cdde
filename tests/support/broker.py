"""One real RabbitMQ node for the whole test session. Each test that wants it takes a virtual host of its own."""

import signal
import uuid
from urllib.parse import quote

import httpx
import pytest

from muster.local.processes import Processes
from muster.local.rabbitmq import HOSTS, LocalBroker
from muster_proto.amqp import topology
from muster_proto.amqp.broker import Broker
from muster_proto.pki.certificates import Issuer, pem
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key


def issue(issuer, folder, role, name, key=None, **options):
    key = key or make_key()
    certificate = issuer.issue(key.public_key(), role, name, **options)
    return Credentials.save(folder, key, pem(certificate), pem(issuer.certificate))


class SharedBroker:
    def __init__(self, folder):
        self.issuer = Issuer.create()
        self.processes = Processes(folder)
        self.node = LocalBroker(folder / "broker")
        self.addresses, self.admin_url = self.node.addresses, self.node.admin_url
        self.admin = httpx.Client(base_url=f"{self.admin_url}/api", timeout=120, trust_env=False)
        issue(self.issuer, self.node.identity, Role.BROKER, "local", hosts=HOSTS)

    def start(self):
        self.node.start(self.processes)
        self.node.wait_until_ready(self.processes)

    def virtual_host(self):
        """A fresh name, for an orchestrator to create."""
        return f"test-{uuid.uuid4().hex[:12]}"

    def new_broker(self):
        """A virtual host that exists, for tests without an orchestrator."""
        name = self.virtual_host()
        self.admin.put(f"/vhosts/{name}").raise_for_status()
        return Broker(self.addresses, name)

    def admit(self, broker, credentials):
        identity = credentials.identity
        user, rights = quote(identity.name, safe=""), topology.permissions(identity.role, identity.name)
        self.admin.put(f"/users/{user}", json={"password_hash": "", "tags": ""}).raise_for_status()
        self.admin.put(f"/permissions/{broker.virtual_host}/{user}", json=rights._asdict()).raise_for_status()

    def remove(self, virtual_host):
        self.admin.delete(f"/vhosts/{virtual_host}")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    shared = SharedBroker(tmp_path_factory.mktemp("rabbitmq"))
    try:
        shared.start()
        yield shared
    finally:
        shared.admin.close()
        shared.processes.stop("broker", "epmd", number=signal.SIGKILL)
