"""Copies or holds back the fleet's messages, and later publishes them shuffled, each under its sender's name."""

from contextlib import ExitStack, contextmanager, suppress

from muster_proto.amqp import topology
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Unavailable
from muster_proto.pki.identity import Role
from tests.support.broker import issue
from tests.support.fleet import eventually

TAP = "muster.tap"


class Meddler:
    def __init__(self, folder, cluster, virtual_host, nodes, workers):
        self._broker = Broker(cluster.addresses, virtual_host)
        members = [(Role.ORCHESTRATOR, "main"), *((Role.NODE, n) for n in nodes), *((Role.WORKER, w) for w in workers)]
        logins = [issue(cluster.issuer, folder / name, role, name) for role, name in members]
        self._administrator, self._logins = logins[0], {login.identity.name: login for login in logins}
        self._queues = {route: route.key for route in topology.SHARED_ROUTES}
        self._queues |= {topology.inbox(node): topology.node_queue(node) for node in nodes}
        self.published = 0
        self._insist(lambda channel: channel.queue_declare(TAP, durable=True, arguments={"x-queue-type": "quorum"}))

    @contextmanager
    def copying(self, random):
        routes = [*self._queues, topology.STATE]
        self._insist(lambda channel: [channel.queue_bind(TAP, *route) for route in routes])
        yield
        self._insist(lambda channel: [channel.queue_unbind(TAP, *route) for route in routes])
        self.release(random)

    @contextmanager
    def holding_back(self, random):
        """Messages that are sent after it ends overtake those that it held."""
        with self.copying(random):
            self._insist(lambda channel: [channel.queue_unbind(name, *route) for route, name in self._queues.items()])
            yield
            self._insist(lambda channel: [channel.queue_bind(name, *route) for route, name in self._queues.items()])

    def has_caught_some(self):
        with suppress(Unavailable), self._broker.channel(self._administrator) as channel:
            return channel.queue_declare(TAP, passive=True).method.message_count > 1
        return False

    def release(self, random):
        self._insist(lambda channel: self._publish_all(channel, random))

    def _publish_all(self, tap, random):
        held = list(iter(lambda: tap.basic_get(TAP), (None, None, None)))
        random.shuffle(held)
        with ExitStack() as connections:
            channels = {}
            for method, properties, body in held:
                if (user := properties.user_id) not in channels:
                    channels[user] = connections.enter_context(self._broker.channel(self._logins[user]))
                    channels[user].confirm_delivery()
                properties.headers = None
                channels[user].basic_publish(method.exchange, method.routing_key, body, properties)
                tap.basic_ack(method.delivery_tag)
                self.published += 1

    def _insist(self, action):
        """Another fault may have the broker down."""

        def done():
            with suppress(Unavailable), self._broker.channel(self._administrator) as channel:
                action(channel)
                return True
            return False

        eventually(done, 300)
