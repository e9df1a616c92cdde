"""The fleet under test, with a way in for each fault."""

import glob
import threading
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from muster.local.fleet import node_name
from muster_proto.runtime.children import python_command
from tests.availability.chaos.failover import PostgresPair, running_pair
from tests.availability.chaos.meddler import Meddler
from tests.availability.chaos.partitions import PartitionableCluster
from tests.support.disk import SmallDisk
from tests.support.relay import Relay
from tests.support.replicas import ReplicatedFleet

WORKERS = ("worker1", "worker2")
AGENT = {"interval": 10, "splay": 5, "catalog_seconds": 30}


class ChaosFleet(ReplicatedFleet):
    """Each service has a clock of its own. Any thread may kill and start them."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.disks = {}
        self.commands = {}
        self._turn = threading.Lock()

    def set_clock(self, name, seconds):
        draft = self.folder / f"{name}.draft"
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(draft.with_suffix(".clock"))

    def kill(self, *names):
        with self._turn:
            killed = [process.pid for process in map(self.processes.find, names) if process]
            super().kill(*names)
        # libfaketime removes these only at an orderly end.
        for pid in killed:
            for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
                Path("/dev/shm", name).unlink(missing_ok=True)

    def restart(self, name):
        with self._turn:
            self.processes.start(*self.commands[name])

    def _start(self, role, name, config):
        libraries = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        assert libraries, "Skewing a clock needs Debian's libfaketime"
        self.set_clock(name, 0)
        variables = {
            "LD_PRELOAD": libraries[0],
            "FAKETIME_TIMESTAMP_FILE": str(self.folder / f"{name}.clock"),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": str(Path(__file__).with_name("preloaded")),
            "CHAOS_NODE": name,
        }
        entering = self.disks[name].enter if name in self.disks else []
        command = [*entering, *python_command("-m", "muster", role, "--config", str(config))]
        self.commands[name] = (role, name, command, variables)
        self.restart(name)

    def has_connected(self, name):
        return "broker_connected" in self.processes.log(name).read_text()


@dataclass
class Stage:
    cluster: PartitionableCluster
    postgres: PostgresPair
    database: str
    """A URL that goes through no relay."""
    broker_relays: list[Relay]
    database_relays: list[Relay]
    fleet: ChaosFleet
    nodes: list[str]
    meddler: Meddler

    def relays_in_use(self):
        """Those to the broker's nodes, and the one to the primary database."""
        primary = self.postgres.addresses.index(f"127.0.0.1:{self.postgres.primary.port}")
        return [*self.broker_relays, self.database_relays[primary]]


@contextmanager
def staged(folder, brokers, agents):
    with ExitStack() as stack:

        def own(part):
            return stack.enter_context(closing(part))

        cluster = own(PartitionableCluster(folder, brokers))
        cluster.start()
        postgres = stack.enter_context(running_pair())
        relays = [own(Relay(address)) for address in cluster.addresses]
        database_relays = [own(Relay(address)) for address in postgres.addresses]
        nodes = [node_name(number) for number in range(1, agents + 1)]
        disks = {name: own(SmallDisk(folder / "disks" / name)) for name in (nodes[0], WORKERS[0])}
        url = postgres.url(relay.address for relay in database_relays)
        addresses = tuple(relay.address for relay in relays)
        fleet = own(ChaosFleet(folder, cluster, url, addresses=addresses, replicate_node_queues=brokers > 1))
        fleet.disks = disks
        placed = {name: {"state_dir": str(disk.folder)} for name, disk in disks.items()}
        fleet.add_replicas()
        for name in WORKERS:
            fleet.start_worker(name, **placed.get(name, {}))
        for name in nodes:
            fleet.start_agent(name, **AGENT, **placed.get(name, {}))
        for name in (*WORKERS, *nodes):
            fleet.processes.wait_until(name, lambda: fleet.has_connected(name))  # noqa: B023
        meddler = Meddler(folder / "meddler", cluster, fleet.context.settings.broker.virtual_host, nodes, WORKERS)
        yield Stage(cluster, postgres, postgres.url(postgres.addresses), relays, database_relays, fleet, nodes, meddler)
