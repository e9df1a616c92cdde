"""The kinds of fault. Each strikes, yields what it struck (None if there was nothing), and then heals."""

import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx
import psutil

from tests.availability.chaos.stage import WORKERS
from tests.support.fleet import eventually

SKEWS = (-3600, -400, -20, 20, 400, 3600)
UNNOTICED_SECONDS = 4


class Kind(NamedTuple):
    name: str
    strike: Callable
    part: str
    """Two faults of one part don't overlap."""


def _soon(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := check()) and time.monotonic() < deadline:
        time.sleep(0.3)
    return found


def _killing(victims):
    @contextmanager
    def kill(stage, random):
        name = random.choice(victims(stage))
        assert stage.fleet.processes.find(name), f"{name} had ended by itself"
        stage.fleet.kill(name)
        yield name
        stage.fleet.restart(name)

    return kill


def _killing_child(is_victim):
    @contextmanager
    def kill(stage, random):
        def kill_one():
            for worker in filter(None, map(stage.fleet.processes.find, random.sample(WORKERS, len(WORKERS)))):
                with suppress(psutil.Error):
                    for child in filter(is_victim, worker.children(recursive=True)):
                        child.kill()
                        return f"process {child.pid}"
            return None

        yield _soon(kill_one)

    return kill


@contextmanager
def kill_orchestrator(stage, random):
    fleet = stage.fleet
    with _killing(lambda _: list(fleet.replicas))(stage, random) as name:
        yield name

    def has_started():
        # It won't start without its database, and leaves the next try to its service manager.
        if not fleet.processes.find(name):
            fleet.restart(name)
        with suppress(httpx.HTTPError):
            return httpx.get(f"{fleet.url(name)}/live", trust_env=False, verify=False, timeout=120).is_success
        return False

    eventually(has_started, 300)


@contextmanager
def kill_broker(stage, random):
    member = random.choice(stage.cluster.members)
    member.kill()
    yield member.name
    member.boot()
    member.wait()


@contextmanager
def partition_broker(stage, random):
    """For a while no node knows of it, as in a real one. Ending the links then spares Erlang's minute of waiting."""
    member = random.choice(stage.cluster.members)
    with stage.cluster.isolating(member) as links:
        time.sleep(random.uniform(0, UNNOTICED_SECONDS))
        for link in links:
            link.cut()
        eventually(lambda: not member.is_running(), 300)
        yield member.name
    stage.cluster.await_healing()


@contextmanager
def raise_memory_alarm(stage, random):
    member = random.choice(stage.cluster.members)
    member.limit_memory(0.0001)
    yield member.name
    member.limit_memory(0.4)


@contextmanager
def stop_database(stage, random):
    stage.postgres.primary.stop()
    yield "PostgreSQL"
    stage.postgres.primary.start()


@contextmanager
def fail_database_over(stage, random):
    stage.postgres.fail_over()
    yield f"to port {stage.postgres.primary.port}"
    stage.postgres.replace_standby()


@contextmanager
def cut_connections(stage, random):
    relay = random.choice(stage.relays_in_use())
    cut = _soon(relay.cut, 5)
    yield f"{cut} through {relay.address}" if cut else None


@contextmanager
def stall_connections(stage, random):
    relay = random.choice(stage.relays_in_use())
    relay.flowing.clear()
    yield f"all through {relay.address}"
    relay.flowing.set()


@contextmanager
def strand_connection(stage, random):
    relay = random.choice(stage.broker_relays)
    yield f"one through {relay.address}" if relay.strand(random.choice) else None


@contextmanager
def fill_disk(stage, random):
    name = random.choice(list(stage.fleet.disks))
    stage.fleet.disks[name].fill()
    yield name
    stage.fleet.disks[name].free()


@contextmanager
def skew_clock(stage, random):
    name, seconds = random.choice(list(stage.fleet.commands)), random.choice(SKEWS)
    stage.fleet.set_clock(name, seconds)
    yield f"{name} by {seconds} s"
    stage.fleet.set_clock(name, 0)


@contextmanager
def duplicate_messages(stage, random):
    with stage.meddler.copying(random):
        yield "every queue" if _soon(stage.meddler.has_caught_some) else None


@contextmanager
def reorder_messages(stage, random):
    with stage.meddler.holding_back(random):
        yield "every queue" if _soon(stage.meddler.has_caught_some) else None


QUICK_KINDS = (
    Kind("kill a worker", _killing(lambda stage: WORKERS), "workers"),
    Kind("kill a compile process", _killing_child(lambda child: child.name().startswith("python")), "workers"),
    Kind("kill a Ruby process", _killing_child(lambda child: child.name().startswith("ruby")), "workers"),
    # The first has the small disk. Reports that a full disk keeps in memory can't outlive their agent.
    Kind("kill an agent", _killing(lambda stage: stage.nodes[1:]), "agents"),
    Kind("kill an orchestrator", kill_orchestrator, "store"),
    Kind("kill a broker node", kill_broker, "broker"),
    Kind("raise the memory alarm", raise_memory_alarm, "broker"),
    Kind("stop the database", stop_database, "store"),
    Kind("fail the database over", fail_database_over, "store"),
    Kind("cut connections", cut_connections, "network"),
    Kind("stall connections", stall_connections, "network"),
    Kind("fill a disk", fill_disk, "disk"),
    Kind("skew a clock", skew_clock, "clock"),
    Kind("duplicate messages", duplicate_messages, "messages"),
    Kind("reorder messages", reorder_messages, "messages"),
)
KINDS = (
    *QUICK_KINDS,
    Kind("strand a connection", strand_connection, "network"),
    Kind("partition the broker", partition_broker, "broker"),
)
"""Heartbeats take a minute to find a stranded connection, and a partition takes a cluster."""
