"""Starts the processes of confined environments, each through a keeper."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from muster_proto.errors import Refused
from muster_proto.pki.identity import check_environment
from muster_proto.runtime.children import Child, Pipe, Received, Sent, python_command
from muster_proto.runtime.programs import Account
from muster_worker.confining.keeper import Orders
from muster_worker.fleet.folders import keep_from_reuse
from muster_worker.settings import Settings

PASSED_VARIABLES: Final = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONPATH", "GEM_PATH")
"""The others may hold a key or a token."""
KEEPER_SECONDS: Final = 60


class CannotConfine(Refused):
    """Code that must be confined, on a worker that is unable to."""

    def __init__(self, environment: str, reason: str) -> None:
        super().__init__(f"The environment {environment} is confined, and this worker can't confine its code: {reason}")


class ConfinedChild(Child[Sent, Received]):
    """The process here is the keeper. It is never killed, since it must first kill the others."""

    def __init__(self, environment: str, orders: Orders, received: Any) -> None:
        variables = {name: os.environ[name] for name in PASSED_VARIABLES if name in os.environ}
        super().__init__(python_command("-m", "muster_worker.confining.keeper"), received, environment=variables)
        keeper: Pipe[Orders, str] = Pipe(self._end, str)
        try:
            keeper.send(orders)
            obstacle = keeper.receive(time.monotonic() + KEEPER_SECONDS)
        except (EOFError, TimeoutError):
            obstacle = "its keeper failed, as the worker's log shows"
        if obstacle:
            self.close()
            raise CannotConfine(environment, obstacle)

    def signal(self, number: int) -> None:
        """Whatever the number, it is killed."""
        assert self._process.stdin
        self._process.stdin.close()

    def close(self, seconds: float = 0) -> int:
        if seconds:
            self.finish()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
        self.signal(0)
        self._end.close()
        try:
            return self._process.wait(KEEPER_SECONDS)
        except subprocess.TimeoutExpired:
            return -1


@dataclass(frozen=True)
class Confinement:
    """Which environments are confined, and what their code may read on this worker."""

    applies: Callable[[str], bool]
    """Takes an environment's name."""
    settings: Settings
    user: Account | None
    """The compile user, whose group the confined processes have."""

    def start(self, command: Sequence[str], received: Any, environment: str, snapshot: str) -> Child[Any, Any]:
        """`snapshot` is the folder of the one version that the process may read, or empty for none."""
        if self.user is None or self.user.gid is None:
            raise CannotConfine(environment, "that takes a worker that runs as root and has a compile user")
        readable = self.settings.paths_for(check_environment(environment))
        if snapshot:
            keep_from_reuse(Path(snapshot))
            readable.append(Path(snapshot))
        private = [self.settings.state_dir, self.settings.identity_dir or self.settings.state_dir]
        first_uid = self.settings.confined_first_uid
        orders = Orders(list(command), first_uid, self.user.gid, list(map(str, readable)), list(map(str, private)))
        return ConfinedChild(environment, orders, received)
