"""A command on many simulated nodes at once, and on one real agent that is idle."""

import statistics
import time
from contextlib import closing

from benchmarks.load.crowd import small_names
from benchmarks.load.rig import Rig, wait_for

REAL = "real.example.com"
TRIES = 20


def actions(rig: Rig, size: int) -> None:
    on_one_node(rig)
    rig.connect(rig.import_all(small_names(size)))
    on_every_node(rig)


def on_one_node(rig: Rig) -> None:
    """From just before the API is called to when it has given the result."""
    rig.fleet.add_agent(REAL, interval=0)
    times = []
    with closing(rig.fleet.client()) as client, rig.measuring(f"{TRIES} commands on one real agent", TRIES):
        for _ in range(TRIES):
            time.sleep(0.5)
            began = time.monotonic()
            number = client.post("/actions/command", {"target": REAL, "command": "echo hello", "wait": 120})["id"]
            while (item := client.get(f"/jobs/{number}/results")["items"][0])["status"] == "pending":
                time.sleep(0.02)
            times.append(1000 * (time.monotonic() - began))
            rig.expect(item["value"].get("stdout") == "hello\n", f"The command gave {item['value']}")
    print(f"  Answered in ms: least {min(times):.0f}, median {statistics.median(times):.0f}, most {max(times):.0f}")
    rig.fleet.stop(REAL)


def on_every_node(rig: Rig) -> None:
    """Each node's result differs from every other's. They get longer to answer than by default, sharing one thread."""
    count = len(rig.agents)
    with rig.measuring(f"A command on {count:,} nodes, to the job's end", count):
        number = rig.fleet.post("/actions/command", {"target": "small-*", "command": "hostname", "wait": 120})["id"]
        wait_for("the job", lambda: rig.scalar(f"SELECT state FROM jobs WHERE id = {number}") != "running")
    job = rig.fleet.get(f"/jobs/{number}")
    last = rig.scalar(f"SELECT max(finished_at) FROM job_nodes WHERE job = {number}")
    print(f"  The last result was stored {last - job['created_at']:.1f} s after the job was accepted")
    with closing(rig.fleet.client()) as client:
        items = list(client.items(f"/jobs/{number}/results"))
    right = sum(item["value"].get("stdout") == f"{item['target']}\n" for item in items)
    rig.expect(right == count, f"{right:,} of {count:,} results are right, and the job {job['state']}: {job['counts']}")
    rig.expect_no_errors()
