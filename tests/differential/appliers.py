"""Puppet and muster, each loaded once and forked for each run."""

import json
import os
import subprocess
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from muster_agent.engine.run import apply_catalog
from muster_agent.engine.settings import RunSettings
from muster_agent.types.index import NATIVE

CRASHED = -1
FACTS = {"kernel": "Linux", "os": {"family": "Debian", "name": "Debian", "release": {"major": "12"}}}


class Run(NamedTuple):
    """How a run ended: its detailed exit status, and its errors and warnings."""

    status: int
    messages: list[str]

    @property
    def outcome(self):
        """Puppet counts a change that it then fails to write, so 4 and 6 are one outcome."""
        return {CRASHED: "crashed", 0: "unchanged", 1: "refused", 2: "changed"}.get(self.status, "failed")


class Puppet:
    def __init__(self, modulepath):
        command = ["ruby", "-W0", Path(__file__).with_name("warm_puppet.rb"), *modulepath]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        print(json.dumps(list(NATIVE)), file=self._process.stdin)

    def apply(self, root, trial):
        print(json.dumps([str(root.path), trial.catalog(), trial.noop]), file=self._process.stdin)
        return Run(*json.loads(self._process.stdout.readline()))

    def close(self):
        self._process.communicate()


class Muster:
    def __init__(self, modulepath):
        self._modulepath = tuple(modulepath)
        lazy = ["concat.formats", "file.recursion", "package.debian"]
        for module in (*lazy, *(place.partition(":")[0] for place in NATIVE.values())):
            import_module(f"muster_agent.types.{module}")

    def apply(self, root, trial):
        reader, writer = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                answer = self._apply(root, trial)
            except Exception as error:
                answer = CRASHED, [repr(error)]
            os.write(writer, json.dumps(answer).encode())
            os._exit(0)
        os.close(writer)
        with open(reader) as answer:
            run = Run(*json.load(answer))
        os.waitpid(child, 0)
        return run

    def _apply(self, root, trial):
        os.chroot(root.path)
        os.chdir("/")
        settings = RunSettings("/var/cache/muster", modulepath=self._modulepath, noop=trial.noop)
        result = apply_catalog(trial.catalog(), settings, FACTS)
        messages = [log.message for log in result.logs if log.level in ("err", "warning")]
        return result.exit_code, [result.refusal] if result.refusal else messages
