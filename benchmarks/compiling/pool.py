"""Measures real workers behind a real broker."""

import json
import resource
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil
from cryptography import x509
from sqlalchemy import func, insert, select

from benchmarks.compiling.caller import Asking, Caller
from benchmarks.compiling.usage import cpu_seconds, family, resident_mb
from benchmarks.compiling.workload import Workload
from muster_orchestrator.inventory.nodes import add_node
from muster_orchestrator.store import tables
from muster_orchestrator.trust.authority import certificate_row
from muster_proto.amqp.broker import Broker
from tests.support.broker import SharedBroker
from tests.support.fleet import Fleet, eventually

PATIENCE = 900


class Cost(NamedTuple):
    """The means of some requests."""

    cpu: float
    wall: float
    outcomes: Counter[str]


class Pool:
    """A fleet with one worker at a time, and the nodes that have asked it for a catalog."""

    def __init__(self, fleet: Fleet, caller: Caller) -> None:
        self._fleet, self._caller = fleet, caller
        self._started = 0
        self._has_planned = False
        self.known: list[Asking] = []

    def deploy(self, workload: Workload) -> None:
        """Another worker validates it, so that the next starts with nothing on disk."""
        self._workload, self._nodes = workload, workload.nodes()
        self.replace_worker()
        self._fleet.deploy(workload.code)

    def replace_worker(self, **settings: object) -> None:
        self._fleet.stop(*self._fleet.processes.running("worker"))
        self.add_worker(**settings)

    def add_worker(self, **settings: object) -> None:
        self._started += 1
        if self._workload.hiera_config:
            settings["hiera_config"] = str(self._workload.hiera_config)
        self._fleet.add_worker(f"worker{self._started}", **{"sharing": True} | settings)

    def first_catalog(self) -> tuple[float, float]:
        """The CPU and the time from starting a worker, which must enrol and fetch the code, to its first catalog."""
        self._fleet.stop(*self._fleet.processes.running("worker"))
        started = time.perf_counter()
        self.add_worker()
        self.unseen(1)
        return cpu_seconds(self._processes()), time.perf_counter() - started

    def unseen(self, count: int, at_once: int = 2) -> Cost:
        nodes = [self._caller.enrol(*node) for node in islice(self._nodes, count)]
        self.known += nodes
        if not self._has_planned:
            self._register(nodes)
        return self.ask(nodes, at_once)

    def ask(self, nodes: list[Asking], at_once: int) -> Cost:
        cpu, started = cpu_seconds(self._processes()), time.perf_counter()
        outcomes = self._caller.ask(nodes, at_once)
        wall = time.perf_counter() - started
        return Cost((cpu_seconds(self._processes()) - cpu) / len(nodes), wall / len(nodes), outcomes)

    def shared_compiles(self) -> float:
        return self._fleet.worker_metric('muster_compiles_total{method="shared"}')

    def compile_process_mb(self) -> float:
        """With its Ruby."""
        return resident_mb(self._serving()[1:])

    def await_store(self) -> None:
        eventually(lambda: self._stored_catalogs() >= len(self.known), PATIENCE)

    def plan(self, changed: str) -> tuple[int, float]:
        """The nodes that a new line in a file touches, and the CPU of command, orchestrator and worker to say so."""
        self.await_store()
        self._has_planned = True
        path, orchestrator = self._workload.code / changed, self._fleet.processes.find("orchestrator")
        before = path.read_text()
        path.write_text(f"{before}# Reviewed.\n")
        cpu = cpu_seconds([orchestrator, *self._processes()]) + children_seconds()
        plan = json.loads(self._fleet.muster("plan", self._workload.code, "--json").stdout)
        path.write_text(before)
        return len(plan["nodes"]), cpu_seconds([orchestrator, *self._processes()]) + children_seconds() - cpu

    def after_deploy(self, changed: str, times: int) -> float:
        """The CPU from before a deploy to the first catalog, less the separate process that validates the deploy."""
        costs = []
        for number in range(times):
            with (self._workload.code / changed).open("a") as file:
                file.write(f"# {number}\n")
            before = cpu_seconds(self._serving())
            self._fleet.deploy(self._workload.code)
            self.unseen(1)
            costs.append(cpu_seconds(self._serving()) - before)
        return statistics.mean(costs)

    def _register(self, nodes: list[Asking]) -> None:
        """The orchestrator stores the catalogs of only the nodes that it knows, which a plan needs."""
        with self._fleet.context.database.write() as connection:
            for node in nodes:
                row = certificate_row(x509.load_der_x509_certificate(node.certificate))
                connection.execute(insert(tables.certificates), row)
                add_node(connection, row["name"], {}, pull_only=True)

    def _stored_catalogs(self) -> int:
        with self._fleet.context.database.read() as connection:
            return connection.scalar(select(func.count(tables.catalogs.c.node.distinct())))

    def _processes(self) -> list[psutil.Process]:
        processes = self._fleet.processes
        return [each for name in processes.running("worker") for each in family(processes.find(name))]

    def _serving(self) -> list[psutil.Process]:
        """The worker and its first child. A later one serves plans and validation."""
        worker = self._processes()[0]
        return [worker, *family(min(worker.children(), key=psutil.Process.create_time))]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def running_pool(folder: Path, workload: Workload) -> Iterator[Pool]:
    (folder / "rabbitmq").mkdir()
    broker = SharedBroker(folder / "rabbitmq")
    try:
        broker.start()
        address = Broker(broker.addresses, broker.virtual_host())
        fleet = Fleet(folder / "fleet", address, broker.admin_url, issuer=broker.issuer)
        caller = Caller(broker.issuer, fleet)
        try:
            fleet.write_operator_config(workload.modulepath)
            fleet.add_orchestrator()
            caller.connect()
            pool = Pool(fleet, caller)
            pool.deploy(workload)
            yield pool
        finally:
            caller.close()
            fleet.processes.stop_all()
    finally:
        broker.processes.stop_all()
