"""How fast one orchestrator stores a backlog in PostgreSQL."""

import os
import time

from benchmarks.load.agent import LightAgent
from benchmarks.load.rig import Rig, wait_for
from muster_proto.amqp import topology

WANTED_RATE = 300
SIZE = "SELECT pg_database_size(current_database())"
COMPILED = "SELECT count(*) FROM catalogs"
RECORDS = "SELECT coalesce(sum(requests), 0) FROM activity"


def ingest(rig: Rig, nodes: int) -> None:
    agents = rig.enrol([f"large-{number}.example.com" for number in range(nodes)])
    rig.connect(agents)
    size = rig.scalar(SIZE)
    with rig.measuring(f"First runs of {nodes} nodes with 700 resources", nodes):
        rig.run_all(agents)
        rig.await_reports()
        wait_for("catalogs", lambda: rig.scalar(COMPILED) == nodes)
    print(f"  The database grew by {(rig.scalar(SIZE) - size) / nodes / 1000:.0f} kB for each")

    rig.fleet.stop("orchestrator")
    size = rig.scalar(SIZE)
    rig.have(agents * 60, LightAgent.report)
    rate = _drain(rig, "Reports alone", 60 * nodes)
    print(f"  The database grew by {(rig.scalar(SIZE) - size) / (60 * nodes) / 1000:.1f} kB for each")
    rig.expect(rate >= WANTED_RATE, f"{rate:.0f} reports a second is below {WANTED_RATE}")

    rig.fleet.stop("orchestrator")
    with rig.measuring("Runs with an unchanged catalog, up to the broker", 30 * nodes):
        for _ in range(30):
            rig.run_all(agents)
    _drain(rig, "Whole runs, each a report and a record with facts", 30 * nodes)
    rig.expect_no_errors()


def _drain(rig: Rig, title: str, count: int) -> float:
    """The clock starts with the first commit, so the orchestrator's own start is left out."""
    wait_for("the backlog", lambda: rig.depths()[topology.REPORTS.key] >= count, 1)
    before = rig.stored()
    rig.fleet.start_orchestrator()
    wait_for("the first report", lambda: rig.stored() > before, 0.05)
    began, cpu, left = time.monotonic(), rig.cpu(), before + count - rig.stored()
    wait_for("the rest", lambda: rig.stored() >= before + count and rig.scalar(RECORDS) >= rig.tally["answered"])
    rate, spent = left / (time.monotonic() - began), rig.cpu() - cpu
    print(f"{title}: {rate:.0f} a second over {left:,}, at a load average of {os.getloadavg()[0]:.1f}")
    print("  CPU ms each:", ", ".join(f"{name} {1000 * used / left:.2f}" for name, used in spent.items()))
    return rate
