"""The base provider, which knows a service by its commands or its process, and which the others build on."""

import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System

STOP_SECONDS = 10


class ServiceSpec(NamedTuple):
    """A service resource's parameters."""

    name: str
    ensure: str
    enable: str
    provider: str
    commands: dict[str, str]
    """The manifest's own start, stop, restart and status, for the shell."""
    binary: str | None
    pattern: str
    path: tuple[str, ...]
    has_status: bool
    has_restart: bool


class Base:
    """Controls a service by the manifest's own commands, and finds it in the process table."""

    enable_values: ClassVar[tuple[str, ...]] = ()

    def __init__(self, system: System) -> None:
        self.system = system

    def command(self, spec: ServiceSpec, action: str) -> list[str] | None:
        """The init system's command for start, stop, restart or status, if it has one."""
        return ["/bin/sh", "-c", spec.binary] if action == "start" and spec.binary else None

    def enabled(self, spec: ServiceSpec) -> str | None:
        """`true`, `false` or `mask`. None where it is not something that can be set."""
        return None

    def set_enabled(self, spec: ServiceSpec) -> None:
        raise ResourceError("this provider cannot enable a service")

    def names(self) -> list[str]:
        return []

    def running(self, spec: ServiceSpec) -> bool:
        command = self._chosen(spec, "status")
        return self.system.run(command).status == 0 if command else any(_processes(spec.pattern))

    def start(self, spec: ServiceSpec) -> None:
        if not self.control(spec, "start"):
            raise ResourceError("give the service a start command or a binary")

    def stop(self, spec: ServiceSpec) -> None:
        if self.control(spec, "stop"):
            return
        # Only the oldest is signalled, since a loose pattern may match others' processes too.
        if process := next(_processes(spec.pattern), None):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGTERM)
            deadline = min(time.monotonic() + STOP_SECONDS, self.system.deadline or math.inf)
            while _command_line(process) and time.monotonic() < deadline:
                time.sleep(0.05)

    def restart(self, spec: ServiceSpec) -> None:
        if not self.control(spec, "restart"):
            self.stop(spec)
            self.start(spec)

    def control(self, spec: ServiceSpec, action: str) -> bool:
        """Runs the command for an action. False if there is none."""
        command = self._chosen(spec, action)
        if command:
            self.system.run(command, check=True, merge_output=True)
        return bool(command)

    def _chosen(self, spec: ServiceSpec, action: str) -> list[str] | None:
        return ["/bin/sh", "-c", spec.commands[action]] if action in spec.commands else self.command(spec, action)


def _processes(pattern: str) -> Iterator[int]:
    from muster_language import Regexp

    wanted = Regexp(pattern)
    for process in sorted(int(name) for name in os.listdir("/proc") if name.isdecimal()):
        # The agent's own command line may well hold the service's name.
        if process in (1, os.getpid(), os.getppid()):
            continue
        line = _command_line(process)
        if line and wanted.search(line):
            yield process


def _command_line(process: int) -> str:
    try:
        with open(f"/proc/{process}/cmdline", "rb") as file:
            return file.read().replace(b"\0", b" ").decode(errors="replace").strip()
    except OSError:
        return ""
