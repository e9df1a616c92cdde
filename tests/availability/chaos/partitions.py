"""A RabbitMQ cluster whose nodes reach each other only through relays, so that one can be cut off from the rest.

An Erlang node asks its port mapper where another listens. Here each node has a mapper of its own, in which the others
are registered with the ports of relays.
"""

import socket
import struct
from contextlib import ExitStack, closing, contextmanager
from itertools import permutations

from tests.support.cluster import Cluster
from tests.support.fleet import eventually
from tests.support.relay import Relay

REGISTER, REGISTERED, NORMAL_NODE, TCP, NEWEST, OLDEST = b"x", b"v", b"M", 0, 6, 5
NO_EXTRA = bytes(2)
"""From epmd's protocol."""


class PartitionableCluster(Cluster):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._held = ExitStack()
        self._links = {}

    def mapper_port(self, member):
        return member.port("epmd")

    def start(self):
        for member in self.members:
            member.start_port_mapper(member.processes, self.programs[1])
        for member, peer in permutations(self.members, 2):
            relay = self._held.enter_context(closing(Relay(f"127.0.0.1:{peer.port('distribution')}")))
            self._held.enter_context(_registered(member.port("epmd"), peer.folder.name, relay.port))
            self._links[member, peer] = relay
        super().start()

    @contextmanager
    def isolating(self, member):
        """Its clients still reach it. It gives the relays, on which nothing passes any more."""
        relays = [relay for ends, relay in self._links.items() if member in ends]
        for relay in relays:
            relay.flowing.clear()
        yield relays
        for relay in relays:
            relay.cut()
            relay.flowing.set()

    def await_healing(self):
        eventually(lambda: all(member.is_running() for member in self.members), 300)
        eventually(lambda: all(member.call("rabbit_node_monitor partitions") == "[]" for member in self.members))

    def close(self):
        super().close()
        self._held.close()


@contextmanager
def _registered(mapper_port, name, port):
    """A name stays registered as long as the connection is open."""
    node = struct.pack("!HcBHHH", port, NORMAL_NODE, TCP, NEWEST, OLDEST, len(name)) + name.encode()
    request = REGISTER + node + NO_EXTRA
    with socket.create_connection(("127.0.0.1", mapper_port)) as connection:
        connection.sendall(struct.pack("!H", len(request)) + request)
        assert connection.recv(2) == REGISTERED + b"\0", f"The port mapper refused {name}"
        yield
