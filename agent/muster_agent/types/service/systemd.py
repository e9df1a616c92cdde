"""The systemd provider."""

import re

from muster_agent.errors import ResourceError
from muster_agent.types.service.base import Base, ServiceSpec


class Systemd(Base):
    enable_values = ("true", "false", "mask")

    def command(self, spec: ServiceSpec, action: str) -> list[str]:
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
        if action == "start":
            self._unmask(spec)
        if action != "stop":
            stale = self.system.run(["systemctl", "show", "--property=NeedDaemonReload", "--", spec.name])
            if stale.stdout.strip().endswith("=yes"):
                self.system.run(["systemctl", "daemon-reload"], check=True)
        try:
            return super().control(spec, action)
        except ResourceError as error:
            if not self.system.which("journalctl"):
                raise
            journal = ["journalctl", "--no-pager", "--quiet", "--lines=20", "--since=-5min", f"--unit={spec.name}"]
            raise ResourceError(f"{error}\n{self.system.run(journal).stdout}".strip()) from None

    def _unmask(self, spec: ServiceSpec) -> None:
        if self.system.run(self.command(spec, "is-enabled")).stdout.startswith("masked"):
            self.system.run(self.command(spec, "unmask"), check=True)
