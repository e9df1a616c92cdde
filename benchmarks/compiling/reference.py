"""The conformance folder: its control repo, its nodes, and its timer of Puppet."""

import json
import runpy
import subprocess
from pathlib import Path


class Reference:
    def __init__(self, folder: Path) -> None:
        self._peer = folder / "peer"
        peer = runpy.run_path(str(self._peer))
        self.code = folder / "fleet"
        self.modules: Path = peer["MODULES"]
        self.roles = len(peer["ROLES"])
        self.node = peer["node"]
        """Gives the name and facts of a node by its number."""

    def time_puppet(self, *flags: str) -> dict[str, float]:
        return json.loads(subprocess.run([self._peer, *flags], stdout=subprocess.PIPE, check=True).stdout)
