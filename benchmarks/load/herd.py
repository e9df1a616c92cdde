"""Every node's request is in the queue at the same moment, and then one worker answers them all."""

from contextlib import closing

from benchmarks.compiling.caller import Caller
from benchmarks.compiling.usage import resident_mb
from benchmarks.load import workload
from benchmarks.load.agent import LightAgent
from benchmarks.load.crowd import small_names
from benchmarks.load.rig import Rig, wait_for
from muster_orchestrator.store.database import chunks
from muster_proto.amqp import topology
from muster_proto.wire.packing import unpack


def herd_at_gateway(rig: Rig, size: int) -> None:
    """Each node has its own certificate, and they share a gateway's connection and queue, as Puppet's agents do."""
    names = small_names(size)
    rig.fleet.stop("worker1")
    with closing(Caller(rig.broker_issuer, rig.fleet)) as caller:
        caller.connect()
        nodes = [caller.enrol(name, unpack(workload.facts(name, 0))) for name in names]
        waiting = {caller.send(node): node for node in nodes}
        wait_for("requests", lambda: _waiting(rig) >= size, 1)
        _show_queue(rig)
        with rig.measuring("One worker's start, to the last answer", size):
            rig.fleet.add_worker("worker1")
            outcomes = caller.collect(waiting)
    print(f"  Answers: {dict(outcomes)}")
    wait_for("empty queues", lambda: not any(rig.depths()[route.key] for route in topology.SHARED_ROUTES), 1)
    rig.expect(outcomes["catalog"] == size, "Catalogs are missing")
    rig.expect_no_errors()


def herd(rig: Rig, size: int, connected: int) -> None:
    """Each node has its own queue. They connect a wave at a time, once to ask and once to take their answers."""
    with rig.measuring(f"Importing {size:,} nodes", size):
        waves = list(chunks(rig.import_all(small_names(size)), connected))
    rig.fleet.stop("worker1")
    with rig.measuring(f"Connecting and asking, {connected:,} at a time", size):
        for wave in waves:
            _ask(rig, wave)
    _show_queue(rig)
    with rig.measuring("One worker's start, to the last answer", size):
        rig.fleet.add_worker("worker1")
        wait_for("an empty queue", lambda: not _waiting(rig), 1)
    with rig.measuring("Taking the answers, to the last report stored", size):
        for wave in waves:
            _take_answers(rig, wave)
    print(f"  {rig.tally['answered']:,} answers and {rig.stored():,} reports")
    rig.expect(rig.stored() == size, "Reports are missing")
    rig.expect(not rig.tally["disconnections"], "Connections were lost")
    rig.expect_no_errors()


def _show_queue(rig: Rig) -> None:
    print(f"  {_waiting(rig):,} requests wait, and the broker holds {resident_mb(rig.services()['broker']):.0f} MB")


def _waiting(rig: Rig) -> int:
    return rig.depths()[topology.SCHEDULED.key]


def _ask(rig: Rig, wave: list[LightAgent]) -> None:
    wanted = _waiting(rig) + len(wave)
    rig.connect(wave)
    rig.have(wave, LightAgent.run)
    wait_for("requests", lambda: _waiting(rig) >= wanted, 1)
    rig.disconnect_all()


def _take_answers(rig: Rig, wave: list[LightAgent]) -> None:
    wanted = rig.tally["answered"] + len(wave)
    rig.connect(wave)
    wait_for("answers", lambda: rig.tally["answered"] >= wanted)
    rig.await_reports()
    rig.disconnect_all()
