"""The processes of a local fleet. They are listed in a file, so that a later command can end exactly those."""

import json
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Final

import psutil

from muster_proto.errors import Refused, Unavailable
from muster_proto.runtime.storage import write_file

STOP_ORDER: Final = (("agent",), ("worker",), ("orchestrator",), ("broker",), ("epmd",))
FORMAT: Final = 1
STOP_SECONDS: Final = 30
READY_SECONDS: Final = 240
_PORT_TAKEN: Final = re.compile(r"already in use|eaddrinuse|port \d+ in use|epmd running on this port", re.IGNORECASE)
"""As Python, RabbitMQ's listeners, Erlang's distribution and epmd say it."""


def free_ports(names: Iterable[str], preferred: Mapping[str, int] | None = None) -> dict[str, int]:
    """A different free port on loopback for each name: the preferred one, if that is still free.

    For the next minute the kernel gives none of them to an outgoing connection, or to whoever asks for any port.
    """
    ports = {}
    with ExitStack() as held:
        for name in names:
            probe = held.enter_context(socket.socket())
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", (preferred or {}).get(name, 0)))
            except OSError:
                probe.bind(("127.0.0.1", 0))
            probe.listen()
            ports[name] = probe.getsockname()[1]
            # The side that closes first stays in TIME_WAIT, which only a server that asks for this port may override.
            with socket.create_connection(probe.getsockname()):
                probe.accept()[0].close()
    return ports


class PortTaken(Unavailable):
    """Another program took a process's port first."""


class Processes:
    """The running processes of one local fleet, by name, with their logs."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "processes.json"
        self._logs = folder / "logs"
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._log_starts: dict[str, int] = {}
        try:
            listed = json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            listed = []
        if any(entry.get("format", FORMAT) > FORMAT for entry in listed):
            raise Refused(f"{self.path} is from a newer muster. Use that release on this fleet.")
        self._entries: dict[str, dict[str, Any]] = {entry["name"]: entry for entry in listed}

    def log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def start(self, role: str, name: str, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        self._logs.mkdir(exist_ok=True)
        # The caller's own settings, such as MUSTER_CONFIG, are not meant for the services.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("MUSTER_", "RABBITMQ_"))}
        with self.log(name).open("ab") as log:
            self._log_starts[name] = log.tell()
            child = self._children[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.path.parent,
                env={**inherited, **(variables or {})},
                start_new_session=True,
            )
        started = psutil.Process(child.pid).create_time()
        self._entries[name] = {"format": FORMAT, "role": role, "name": name, "pid": child.pid, "started": started}
        self._save()

    def find(self, name: str) -> psutil.Process | None:
        """The process if it is running. Its start time tells it from a later one that has the same id."""
        entry = self._entries.get(name)
        if entry is None:
            return None
        with suppress(psutil.Error):
            process = psutil.Process(entry["pid"])
            if abs(process.create_time() - entry["started"]) < 2 and _is_alive(process):
                return process
        return None

    def running(self, *roles: str) -> list[str]:
        return [name for name, entry in self._entries.items() if entry["role"] in roles and self.find(name)]

    def any_running(self) -> bool:
        return any(map(self.find, self._entries))

    def wait_until(self, name: str, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + READY_SECONDS
        while not is_ready():
            # Every other process waits for the broker, and would do so in vain.
            for needed in (name, *self._entries.keys() & {"broker"}):
                if self.find(needed) is None:
                    raise self._failure(needed, "ended")
            # RabbitMQ 3 runs on without a listener that it could not start.
            if "broker" in self._log_starts and _PORT_TAKEN.search(self._written("broker")):
                raise self._failure("broker", "lost its port")
            if time.monotonic() > deadline:
                raise self._failure(name, "is not ready")
            time.sleep(0.1)

    def _written(self, name: str) -> str:
        """Its log, since it was last started."""
        return self.log(name).read_bytes()[self._log_starts.get(name, 0) :].decode(errors="replace")

    def _failure(self, name: str, trouble: str) -> Unavailable:
        written = self._written(name)
        ending = "\n".join(written.splitlines()[-10:])
        kind = PortTaken if _PORT_TAKEN.search(written) else Unavailable
        return kind(f"{name} {trouble}. The end of {self.log(name)}:\n{ending}")

    def stop(self, *names: str, number: signal.Signals = signal.SIGTERM) -> None:
        """Signals each, and kills what is left of it and its descendants after a while."""
        leaders = list(filter(None, map(self.find, names)))
        family = list(leaders)
        for process in leaders:
            with suppress(psutil.Error):
                family += process.children(recursive=True)
                process.send_signal(number)
        _wait(leaders, STOP_SECONDS)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        _wait(family, STOP_SECONDS)
        for name in names:
            self._entries.pop(name, None)
            if child := self._children.pop(name, None):
                child.wait()
        if names:
            self._save()

    def stop_all(self) -> None:
        for roles in STOP_ORDER:
            self.stop(*[name for name, entry in self._entries.items() if entry["role"] in roles])

    def _save(self) -> None:
        write_file(self.path, json.dumps(list(self._entries.values()), indent=1).encode(), 0o644)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait(processes: Sequence[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
