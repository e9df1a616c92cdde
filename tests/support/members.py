"""Members of a test's own fleet that speak the protocol by hand, and so can break its rules."""

import threading
from contextlib import contextmanager
from urllib.parse import quote

from pika import BasicProperties

from muster_proto.amqp import topology
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.enrolment import Application, join
from muster_proto.messages import CatalogAnswer, CatalogRequest
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import ORCHESTRATOR, POOL, EnvelopeCodec, new_id
from muster_proto.wire.packing import pack
from tests.support.broker import issue
from tests.support.fleet import eventually


class Caller:
    def __init__(self, fleet, credentials):
        self.fleet, self.credentials, self.name = fleet, credentials, credentials.identity.name
        self.codec = EnvelopeCodec(credentials)

    def channel(self):
        return self.fleet.context.settings.broker.channel(self.credentials)

    def publish(self, route, *bodies, **properties):
        with self.channel() as channel:
            channel.confirm_delivery()
            for body in bodies:
                channel.basic_publish(*route, body, BasicProperties(**{"user_id": self.name, **properties}))

    def take(self, queue):
        """All that waits in a queue."""
        with self.channel() as channel:
            return list(iter(lambda: channel.basic_get(queue, auto_ack=True)[2], None))


class Member(Caller):
    def __init__(self, fleet, folder, name, role="node"):
        urls = [f"https://127.0.0.1:{fleet.ports['port']}"]
        self.membership = join(folder, Application(urls, name, fleet.context.join_token(role=role)), threading.Event())
        super().__init__(fleet, self.membership.credentials)
        self.client = OrchestratorClient(urls, self.codec, self.membership.orchestrator_key)

    def to_pool(self, message, **options):
        return self.codec.write(message, POOL, seal_to=self.membership.pool_key, **options)

    def to_orchestrator(self, message):
        return self.codec.write(message, ORCHESTRATOR, seal_to=self.membership.orchestrator_key)

    def ask(self, *, inbox="", reply_to=None, **fields):
        """The pool's answer to a request for a catalog."""
        request, key = CatalogRequest(**{"facts": pack({"sandbox": "/nowhere"}), **fields}), new_id()
        self.publish(topology.ON_DEMAND, self.to_pool(request, message_id=key, inbox=inbox), reply_to=reply_to)
        (body,) = eventually(lambda: self.take(self.membership.queue))
        verified = self.codec.read(body, CatalogAnswer)
        assert verified.header.answers == key
        return verified.message


class BrokerHolder(Caller):
    """It has every right in the fleet's virtual host, and may publish under any name."""

    @contextmanager
    def tap(self, *nodes):
        """Keeps a copy, on the broker's disk, of all that the fleet sends. Gives the queue's name."""
        with self.channel() as channel:
            channel.queue_declare("tap", durable=True, arguments={"x-queue-type": "quorum"})
            for route in (*topology.SHARED_ROUTES, topology.STATE, *map(topology.inbox, nodes)):
                channel.queue_bind("tap", *route)
        yield "tap"
        with self.channel() as channel:
            channel.queue_delete("tap")


@contextmanager
def holding_the_broker(broker, fleet, folder):
    credentials = issue(broker.issuer, folder, Role.BROKER, "holder", hosts=["127.0.0.1"])
    user, host = quote(credentials.identity.name, safe=""), fleet.context.settings.broker.virtual_host
    broker.admin.put(f"/users/{user}", json={"password_hash": "", "tags": "impersonator"}).raise_for_status()
    try:
        rights = dict.fromkeys(topology.Permissions._fields, ".*")
        broker.admin.put(f"/permissions/{host}/{user}", json=rights).raise_for_status()
        yield BrokerHolder(fleet, credentials)
    finally:
        broker.admin.delete(f"/users/{user}")


def await_refusals(fleet, service, *reasons, after=0):
    """Waits until the service has logged each reason for refusing a message, past line `after` of its log."""

    def all_logged():
        logged = [line["reason"] for line in fleet.logged(service)[after:] if line["event"] == "message_refused"]
        return all(any(reason in each for each in logged) for reason in reasons)

    eventually(all_logged)
