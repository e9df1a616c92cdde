"""The services on loopback, and one thread that carries every simulated agent."""

import gc
import os
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
import psycopg
from pika.adapters.select_connection import IOLoop

from benchmarks.compiling.usage import cpu_seconds, family, handles, private_mb
from benchmarks.load import workload
from benchmarks.load.agent import LightAgent
from benchmarks.load.enrolment import admit_all, definitions
from muster_orchestrator.store.database import chunks
from muster_proto.amqp import topology
from muster_proto.pki.credentials import Credentials
from tests.support.cluster import running_cluster
from tests.support.disk import SmallDisk
from tests.support.postgres import running_postgres
from tests.support.replicas import ReplicatedFleet
from tests.support.repos import write_files

SHIPPED = (Path(__file__).parents[2] / "deploy/rabbitmq/muster.conf").read_text().splitlines()
TUNING = ("raft.", "management.sample_retention_policies.", "num_acceptors.", "ssl_handshake_", "handshake_")
BROKER_SETTINGS = dict(line.split(" = ") for line in SHIPPED if line.startswith(TUNING))
# Rarer than is shipped, since no autoscaler reads them here.
BROKER_SETTINGS["collect_statistics_interval"] = "60000"
PATIENCE = 1200
BROKER_DISK_MB = 640


def wait_for(what: str, check: Callable[[], object], pause: float = 0.25) -> None:
    deadline = time.monotonic() + PATIENCE
    while not check():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what} after {PATIENCE} s")
        time.sleep(pause)


class Rig:
    def __init__(self, cluster, postgres, fleet: ReplicatedFleet, database: psycopg.Connection) -> None:
        self._cluster, self.broker, self.fleet = cluster, cluster.members[0], fleet
        self._postgres, self._database, self.broker_issuer = postgres, database, cluster.issuer
        self._loop = IOLoop()
        self.agents: list[LightAgent] = []
        self.tally: Counter[str] = Counter()
        self.shortfalls: list[str] = []
        self.figures: dict[str, str] = {}
        """Rows for the table that ends the run."""
        threading.Thread(target=self._loop.start, daemon=True).start()

    def close(self) -> None:
        self._loop.add_callback_threadsafe(self._loop.stop)

    def deploy(self, edition: int) -> None:
        self.fleet.deploy(write_files(self.fleet.folder / "code", workload.code(edition)))

    def enrol(self, names: list[str]) -> list[LightAgent]:
        """The orchestrator makes their broker users and queues, as after any enrolment."""
        agents = self._admit(names, on_broker=False)
        wait_for("broker users", lambda: not self.scalar("SELECT count(*) FROM broker_users WHERE NOT settled"), 1)
        return agents

    def import_all(self, names: list[str]) -> list[LightAgent]:
        host, agents = self.fleet.context.settings.broker.virtual_host, []
        for part in chunks(names, 125):
            # The broker may close a kept connection just as it is used again.
            options = {"headers": {"Connection": "close"}, "timeout": PATIENCE}
            self._cluster.admin.post("/definitions", json=definitions(host, part), **options).raise_for_status()
            agents += self._admit(part, on_broker=True)
        return agents

    def _admit(self, names: list[str], *, on_broker: bool) -> list[LightAgent]:
        members = admit_all(self.fleet.context, names, on_broker=on_broker)
        agents = [LightAgent(member, self._loop, self.tally) for member in members]
        # The collector would otherwise walk every agent again and again.
        gc.freeze()
        return agents

    def connect(self, agents: list[LightAgent]) -> None:
        for part in chunks(agents, 250):
            self.agents += part
            self.have(part, LightAgent.connect)
            self.await_connections()
            gc.freeze()

    def disconnect_all(self) -> None:
        leaving, self.agents = self.agents, []
        self.have(leaving, LightAgent.disconnect)
        self.await_connections()

    def await_connections(self) -> None:
        wait_for("connections", lambda: self.tally["connected"] == len(self.agents), 0.1)

    def have(self, agents: list[LightAgent], action: Callable[[LightAgent], None]) -> None:
        self._loop.add_callback_threadsafe(lambda: list(map(action, agents)))

    def run_all(self, agents: list[LightAgent]) -> None:
        wanted = self.tally["answered"] + len(agents)
        self.have(agents, LightAgent.run)
        wait_for("answers", lambda: self.tally["answered"] >= wanted)

    def await_reports(self) -> None:
        wait_for("reports", lambda: self.stored() >= self.tally["reported"], 0.5)

    def stored(self) -> int:
        return self.scalar("SELECT count(*) FROM reports WHERE node NOT LIKE 'real.%'")

    def job_state(self, job: int) -> str:
        return self.scalar(f"SELECT state FROM jobs WHERE id = {job}")

    def scalar(self, statement: str):
        return self._database.execute(statement).fetchone()[0]

    def depths(self) -> dict[str, int]:
        settings = self.fleet.context.settings
        with settings.broker.channel(Credentials.load(settings.state_dir / "identity")) as channel:
            routes = (*topology.SHARED_ROUTES, topology.DEAD_LETTERS)
            return {route.key: channel.queue_declare(route.key, passive=True).method.message_count for route in routes}

    def services(self) -> dict[str, list[psutil.Process]]:
        leaders = {
            "orchestrator": self.fleet.processes.find("orchestrator"),
            "PostgreSQL": psutil.Process(self._postgres.pid),
            "worker": self.fleet.processes.find("worker1"),
            "broker": self.broker.processes.find("broker"),
        }
        return {name: family(leader) for name, leader in leaders.items() if leader}

    def cpu(self) -> Counter[str]:
        return Counter({name: cpu_seconds(processes) for name, processes in self.services().items()})

    def show_holdings(self) -> None:
        parts = {**self.services(), "simulator": [psutil.Process()]}
        print("  Private MB:", ", ".join(f"{name} {private_mb(each):.0f}" for name, each in parts.items()))
        print("  Handles:", ", ".join(f"{name} {handles(each):,}" for name, each in parts.items()))
        print(f"  The broker's data: {shutil.disk_usage(self.broker.folder / 'data').used / 2**20:.0f} MB")

    @contextmanager
    def measuring(self, title: str, count: int) -> Iterator[None]:
        """Prints the wall time, and each service's CPU time for one of `count`."""
        began, before, own = time.monotonic(), self.cpu(), time.process_time()
        yield
        spent = {**(self.cpu() - before), "simulator": time.process_time() - own}
        print(f"{title}: {time.monotonic() - began:.1f} s, at a load average of {os.getloadavg()[0]:.1f}")
        print("  CPU ms each:", ", ".join(f"{name} {1000 * used / count:.2f}" for name, used in spent.items()))

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.shortfalls.append(otherwise)
            print(f"  SHORT: {otherwise}")

    def expect_no_errors(self) -> None:
        errors = {name: count for name, count in dict(self.tally).items() if name.startswith("error")}
        self.expect(not errors, str(errors))
        dead = self.depths()[topology.DEAD_LETTERS.key] + self.scalar("SELECT count(*) FROM dead_letters")
        self.expect(not dead, "There are dead letters")


@contextmanager
def rigged(broker: dict | None = None, **worker) -> Iterator[Rig]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="muster-load-")))
        disk = stack.enter_context(closing(SmallDisk(folder / "tmpfs", BROKER_DISK_MB)))
        (folder / "broker1").mkdir(0o700)
        (folder / "broker1/data").symlink_to(disk.from_outside)
        (folder / "fileserver.conf").write_text(f"[mount]\npath {folder}/mount\n")
        cluster = stack.enter_context(running_cluster(folder, 1, settings=BROKER_SETTINGS | (broker or {})))
        postgres = stack.enter_context(running_postgres(durable=True))
        url = postgres.new_database()
        settings = {"replicas": 1, "fileserver_conf": str(folder / "fileserver.conf")}
        fleet = stack.enter_context(closing(ReplicatedFleet(folder, cluster, url, **settings)))
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        rig = stack.enter_context(closing(Rig(cluster, postgres, fleet, database)))
        fleet.add_replicas()
        fleet.add_worker("worker1", **worker)
        rig.deploy(0)
        yield rig
