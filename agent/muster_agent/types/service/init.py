"""The providers for init scripts: plain, and with Debian's or Red Hat's way of enabling them."""

import glob
import os

from muster_agent.errors import ResourceError
from muster_agent.types.service.base import Base, ServiceSpec

SCRIPTS = "/etc/init.d"
# Asking one of these for its status would run it.
NOT_SERVICES = (
    "functions halt killall single linuxconf reboot boot rc rcS skeleton sendsigs killprocs umountfs umountroot "
    "umountnfs.sh networking"
)


class Init(Base):
    """Controls a service by its init script."""

    def command(self, spec: ServiceSpec, action: str) -> list[str] | None:
        if (action == "status" and not spec.has_status) or (action == "restart" and not spec.has_restart):
            return None
        folders = spec.path or (SCRIPTS,)
        script = self.system.which(spec.name, folders) or self.system.which(f"{spec.name}.sh", folders)
        if script is None and action != "status":
            raise ResourceError(f"there is no init script {spec.name} in {', '.join(folders)}")
        if script is None:
            return ["/bin/false"]
        # `service` gives the daemon a clean environment, rather than the agent's.
        through_service = os.path.dirname(script) == SCRIPTS and self.system.which("service")
        return ["service", os.path.basename(script), action] if through_service else [script, action]

    def names(self) -> list[str]:
        names = sorted(os.listdir(SCRIPTS)) if os.path.isdir(SCRIPTS) else []
        services = (name for name in names if name not in NOT_SERVICES.split() and not name.endswith(".sh"))
        return [name for name in services if self.system.which(name, [SCRIPTS])]


class Debian(Init):
    """Init scripts that `update-rc.d` enables."""

    enable_values = ("true", "false")

    def enabled(self, spec: ServiceSpec) -> str:
        return "true" if glob.glob(f"/etc/rc[2-5S].d/S??{glob.escape(spec.name)}") else "false"

    def set_enabled(self, spec: ServiceSpec) -> None:
        if spec.enable == "true":
            self.system.run(["update-rc.d", spec.name, "defaults"], check=True)
        self.system.run(["update-rc.d", spec.name, "enable" if spec.enable == "true" else "disable"], check=True)


class Redhat(Init):
    """Init scripts that `chkconfig` enables."""

    enable_values = ("true", "false")

    def enabled(self, spec: ServiceSpec) -> str:
        return "false" if self.system.run(["chkconfig", spec.name]).status else "true"

    def set_enabled(self, spec: ServiceSpec) -> None:
        if spec.enable == "true":
            self.system.run(["chkconfig", "--add", spec.name], check=True)
        switch = [spec.name, "on"] if spec.enable == "true" else ["--level", "0123456", spec.name, "off"]
        self.system.run(["chkconfig", *switch], check=True)
