"""Many nodes connected at once: an on-demand run, and a broker restart."""

from benchmarks.compiling.usage import resident_mb
from benchmarks.load.rig import Rig, wait_for


def crowd(rig: Rig, size: int) -> None:
    names = small_names(size)
    with rig.measuring(f"Enrolling {len(names):,} nodes", len(names)):
        agents = rig.enrol(names)
    with rig.measuring("Connecting them", len(names)):
        rig.connect(agents)
    print(f"  The broker holds {resident_mb(rig.services()['broker']):.0f} MB with {len(rig.agents):,} connected")
    run_on_demand(rig, "A first on-demand run")
    restart_broker(rig)
    run_on_demand(rig, "An on-demand run with unchanged catalogs")


def small_names(count: int) -> list[str]:
    return [f"small-{number}.example.com" for number in range(count)]


def run_on_demand(rig: Rig, title: str, wait: int = 120) -> None:
    """The nodes get longer to answer than by default, since they all share one thread."""
    count = len(rig.agents)
    with rig.measuring(f"{title} of {count:,} nodes, to the job's end", count):
        number = rig.fleet.post("/jobs", {"target": "*", "wait": wait})["id"]
        wait_for("the job", lambda: rig.job_state(number) != "running", 1)
    job = rig.fleet.get(f"/jobs/{number}")
    last = rig.scalar("SELECT max(received_at) FROM reports") or 0
    print(f"  The last report was stored {last - job['created_at']:.1f} s after the job was accepted")
    rig.expect(job["state"] == "succeeded", f"The job {job['state']}: {job['counts']}")
    rig.expect_no_errors()


def restart_broker(rig: Rig) -> None:
    rig.broker.processes.stop("broker")
    wait_for("disconnections", lambda: not rig.tally["connected"])
    with rig.measuring("The broker's start", len(rig.agents)):
        rig.broker.boot()
        rig.broker.wait()
    with rig.measuring(f"All {len(rig.agents):,} connected again", len(rig.agents)):
        rig.await_connections()
    rig.fleet.wait_for_orchestrator()
    rig.fleet.wait_for_worker("worker1")
