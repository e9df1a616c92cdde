"""Puppet's compiler on plain Ruby, which stays warm while muster takes its turns."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from benchmarks.compiling.workload import HERE, Workload


class Puppet:
    def __init__(self, process: subprocess.Popen[str], workload: Workload) -> None:
        self._process = process
        self._nodes = workload.nodes()
        self.latest = 0.0

    def seconds(self, count: int) -> float:
        """The mean CPU for the workload's next nodes."""
        self.latest = statistics.mean(self._compile(*node) for node in islice(self._nodes, count))
        return self.latest

    def _compile(self, name: str, facts: dict) -> float:
        print(json.dumps([name, facts]), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or '{"error": "its process ended"}')
        if "error" in answer:
            raise SystemExit(f"Puppet cannot compile {name}: {answer['error']}")
        return answer["seconds"]


@contextmanager
def running_puppet(workload: Workload) -> Iterator[Puppet]:
    settings = [
        f"--environmentpath={workload.code.parent}",
        f"--basemodulepath={':'.join(map(str, workload.modulepath))}",
        *([f"--hiera_config={workload.hiera_config}"] if workload.hiera_config else []),
    ]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(
            ["ruby", "-W0", HERE / "puppet.rb", scratch, *settings],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=workload.code,
            env=os.environ | {"LC_ALL": "C.UTF-8"},
        ) as process,
    ):
        yield Puppet(process, workload)
