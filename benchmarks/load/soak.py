"""Steady runs, jobs and deploys for a long while, watching memory, file handles and queues."""

import time
from collections import defaultdict
from itertools import cycle, islice
from statistics import median

from benchmarks.compiling.usage import handles, private_mb
from benchmarks.load.agent import LightAgent
from benchmarks.load.rig import Rig

RUNS_A_SECOND = 5
REAL_AGENT = "real.example.com"
NOISE = {"MB": 3, "handles": 3, "messages": 10}
NOISY_SHARE = 0.05
SMALL_BUFFERS = {"cache_mb": 1, "broker": {"raft.wal_max_size_bytes": 2 * 2**20}}
"""The worker's cache, and the log that the broker also holds in memory, must be full before growth is judged."""


def soak(rig: Rig, minutes: int) -> None:
    names = [f"{'small' if number % 20 else 'large'}-{number}.example.com" for number in range(100)]
    rig.connect(rig.enrol(names))
    rig.fleet.add_agent(REAL_AGENT, noop=True, interval=20, splay=0)
    turns, samples, began = cycle(rig.agents), defaultdict(list), time.monotonic()
    with rig.measuring(f"A soak of {minutes} minutes", minutes * 60 * RUNS_A_SECOND):
        for second in range(minutes * 60):
            time.sleep(max(0, began + second - time.monotonic()))
            rig.have(list(islice(turns, RUNS_A_SECOND)), LightAgent.run)
            if second % 60 == 25:
                rig.fleet.post("/jobs", {"target": "small-1*"})
            if second % 120 == 45:
                rig.deploy(second)
            if second % 10 == 0:
                for key, value in _sample(rig).items():
                    samples[key].append(value)
        rig.await_reports()
    print(f"  {rig.stored():,} reports. The median of each quarter, of which the first is for warming up:")
    for (name, unit), values in samples.items():
        quarters = [median(values[len(values) * part // 4 : len(values) * (part + 1) // 4]) for part in range(4)]
        print(f"  {name + ', ' + unit:28}", *(f"{value:8.1f}" for value in quarters))
        rig.expect(quarters[3] - quarters[1] <= max(NOISE[unit], NOISY_SHARE * quarters[1]), f"{name} grew in {unit}")
    rig.expect_no_errors()


def _sample(rig: Rig) -> dict[tuple[str, str], float]:
    sample = defaultdict(float, {("queues", "messages"): sum(rig.depths().values())})
    for name, processes in {**rig.services(), "agent": [rig.fleet.processes.find(REAL_AGENT)]}.items():
        sample[name, "MB"], sample[name, "handles"] = private_mb(processes), handles(processes)
    return sample
