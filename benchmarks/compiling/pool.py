"""Measures real workers behind a real broker."""

import shutil
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.compiling.caller import Caller
from benchmarks.compiling.reference import Reference
from benchmarks.compiling.usage import cpu_seconds, family, resident_mb
from muster_proto.amqp.broker import Broker
from tests.support.broker import SharedBroker
from tests.support.fleet import Fleet

WARMING = 36
TIMED = 240
REPEATS = 5
QUEUED = 8
DEPLOYS = 5
STARTS = 5
CHANGED_MANIFEST = "site-modules/profile/manifests/base.pp"
"""Every node reads it."""


class Pool:
    def __init__(self, fleet: Fleet, caller: Caller, reference: Reference) -> None:
        self._fleet, self._caller, self._reference = fleet, caller, reference
        self._code = fleet.folder / "code"
        shutil.copytree(reference.code, self._code, copy_function=shutil.copyfile)

    def _processes(self) -> list:
        processes = self._fleet.processes
        return [each for name in processes.running("worker") for each in family(processes.find(name))]

    def _stop_workers(self) -> None:
        self._fleet.stop(*self._fleet.processes.running("worker"))

    def _compile(self, count: int, at_once: int = 1) -> tuple[float, float]:
        """CPU seconds a catalog, and catalogs a second, for nodes never seen."""
        nodes = self._caller.new_nodes(count)
        cpu, started = cpu_seconds(self._processes()), time.perf_counter()
        self._caller.ask(nodes, at_once)
        return (cpu_seconds(self._processes()) - cpu) / count, count / (time.perf_counter() - started)

    def first_catalog(self) -> dict[str, float]:
        """Another worker takes the deploy, so that each of these starts with nothing on disk and has to enrol."""
        self._fleet.add_worker("validator")
        self._fleet.deploy(self._code)
        seconds = []
        for number in range(STARTS):
            self._stop_workers()
            nodes, started = self._caller.new_nodes(1), time.perf_counter()
            self._fleet.start_worker(f"worker{number}")
            self._caller.ask(nodes)
            seconds.append(time.perf_counter() - started)
        return {"first_catalog_s": statistics.median(seconds)}

    def misses(self) -> dict[str, float]:
        self._compile(WARMING)
        return {"miss_ms": self._compile(TIMED, at_once=2)[0] * 1000}

    def hits(self) -> dict[str, float]:
        nodes = self._caller.new_nodes(TIMED)
        self._caller.ask(nodes, at_once=2)
        figures, outcomes = {}, Counter()
        for name, at_once in (("lone_hit_ms", 1), ("hit_ms", QUEUED)):
            cpu = cpu_seconds(self._processes())
            outcomes += self._caller.ask(nodes * REPEATS, at_once)
            figures[name] = (cpu_seconds(self._processes()) - cpu) / (len(nodes) * REPEATS) * 1000
        return figures | {"hit_share": outcomes["unchanged"] / outcomes.total()}

    def memory(self, catalogs: int) -> dict[str, float]:
        """The compile process of a new worker with its Ruby, at each fifth of the way."""
        self._stop_workers()
        self._fleet.add_worker("lasting")
        sizes = []
        for _ in range(5):
            self._compile(catalogs // 5, at_once=2)
            sizes.append(round(resident_mb(self._processes()[1:])))
        return {"catalogs": catalogs // 5 * 5, "memory_mb": sizes[-1], "memory_mb_by_fifth": sizes}

    def deploys(self) -> dict[str, float]:
        """From before the deploy to the first catalog, less the separate process that validates the deploy."""
        serving, costs, checks = self._processes(), [], []
        for number in range(DEPLOYS):
            with (self._code / CHANGED_MANIFEST).open("a") as manifest:
                manifest.write(f"# {number}\n")
            nodes = self._caller.new_nodes(1)
            before, everything = cpu_seconds(serving), cpu_seconds(self._processes())
            self._fleet.deploy(self._code)
            self._caller.ask(nodes)
            costs.append(cpu_seconds(serving) - before)
            checks.append(cpu_seconds(self._processes()) - everything - costs[-1])
            self._compile(self._reference.roles * 2)
        return {"after_deploy_ms": statistics.mean(costs) * 1000, "validation_ms": statistics.mean(checks) * 1000}

    def four_workers(self) -> dict[str, float]:
        """New workers for both figures, which are taken one after the other."""
        self._stop_workers()
        figures = {}
        for names in (["a"], ["b", "c", "d"]):
            for name in names:
                self._fleet.add_worker(name)
            count = len(self._fleet.processes.running("worker"))
            self._compile(WARMING * count, at_once=count * 3)
            cpu, rate = self._compile(TIMED, at_once=count * 3)
            figures |= {f"workers_{count}_ms": cpu * 1000, f"workers_{count}_per_s": rate}
        return figures


@contextmanager
def running_pool(folder: Path, reference: Reference) -> Iterator[Pool]:
    (folder / "rabbitmq").mkdir()
    broker = SharedBroker(folder / "rabbitmq")
    try:
        broker.start()
        address = Broker(broker.addresses, broker.virtual_host())
        fleet = Fleet(folder / "fleet", address, broker.admin_url, issuer=broker.issuer)
        caller = Caller(broker.issuer, fleet, reference.node)
        try:
            fleet.write_operator_config([reference.modules])
            fleet.add_orchestrator()
            caller.connect()
            yield Pool(fleet, caller, reference)
        finally:
            caller.close()
            fleet.processes.stop_all()
    finally:
        broker.processes.stop_all()
