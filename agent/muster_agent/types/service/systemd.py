"""The systemd provider."""

import re
from contextlib import suppress
from pathlib import Path

from muster_agent.errors import ResourceError
from muster_agent.types.service.base import Base, ServiceSpec

AGENT_UNIT = "muster-agent.service"


class Systemd(Base):
    """Controls a unit with `systemctl`."""

    enable_values = ("true", "false", "mask")

    def command(self, spec: ServiceSpec, action: str) -> list[str]:
        if action in ("stop", "restart") and _runs_this_process(spec.name):
            # The agent lets its run end before it stops, so the run can't wait for that.
            return ["systemctl", action, "--no-block", "--", spec.name]
        return ["systemctl", "is-active" if action == "status" else action, "--", spec.name]

    def enabled(self, spec: ServiceSpec) -> str | None:
        done = self.system.run(self.command(spec, "is-enabled"))
        state = done.stdout.strip().rpartition("\n")[2]
        if spec.enable != "mask" and state in ("static", "indirect"):
            return None
        if state == "masked" and spec.enable != "false":
            return "mask"
        return "false" if done.status else "true"

    def set_enabled(self, spec: ServiceSpec) -> None:
        if spec.enable == "true":
            self._unmask(spec)
            self._reload_if_stale(spec, starting=True)
        elif spec.enable == "mask":
            # A unit that does not exist can still be masked.
            self.system.run(self.command(spec, "disable"))
        action = {"true": "enable", "false": "disable", "mask": "mask"}[spec.enable]
        self.system.run(self.command(spec, action), check=True)

    def names(self) -> list[str]:
        command = ["systemctl", "list-unit-files", "--type=service", "--full", "--no-legend", "--no-pager"]
        listing = self.system.run(command, check=True).stdout
        return re.findall(r"(?m)^(\S*[^@\s])\.service\s+(?:enabled|disabled|masked|generated)\b", listing)

    def control(self, spec: ServiceSpec, action: str) -> bool:
        if action == "start" and action not in spec.commands:
            self._unmask(spec)
        if action != "stop":
            self._reload_if_stale(spec, starting=action == "start")
        try:
            return super().control(spec, action)
        except ResourceError as error:
            if not self.system.which("journalctl"):
                raise
            journal = ["journalctl", "--no-pager", "--quiet", "--lines=20", "--since=-5min", f"--unit={spec.name}"]
            raise ResourceError(f"{error}\n{self.system.run(journal).stdout}".strip()) from None

    def _reload_if_stale(self, spec: ServiceSpec, *, starting: bool) -> None:
        """systemd doesn't watch what its generators read, such as init scripts and Podman's quadlets."""
        shown = self.system.run(["systemctl", "show", "--property=NeedDaemonReload,LoadState", "--", spec.name])
        properties = shown.stdout.split()
        if "NeedDaemonReload=yes" in properties or (starting and "LoadState=not-found" in properties):
            self.system.run(["systemctl", "daemon-reload"])

    def _unmask(self, spec: ServiceSpec) -> None:
        if self.system.run(self.command(spec, "is-enabled")).stdout.startswith("masked"):
            self.system.run(self.command(spec, "unmask"), check=True)


def _runs_this_process(name: str) -> bool:
    if name in (AGENT_UNIT, AGENT_UNIT.removesuffix(".service")):
        with suppress(OSError):
            return any(line.endswith(f"/{AGENT_UNIT}") for line in Path("/proc/self/cgroup").read_text().splitlines())
    return False
