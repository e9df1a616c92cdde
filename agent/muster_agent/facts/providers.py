"""Which package and service managers a node's facts call for."""

import os
import shutil
from collections.abc import Mapping
from typing import Any

PACKAGE_MANAGERS = {"Debian": "apt", "Suse": "zypper", "Archlinux": "pacman", "Gentoo": "portage", "Alpine": "apk"}


def default_package_provider(facts: Mapping[str, Any]) -> str | None:
    family = _family(facts)
    if family == "RedHat":
        return "dnf" if shutil.which("dnf") else "yum"
    return PACKAGE_MANAGERS.get(family)


def default_service_provider(facts: Mapping[str, Any]) -> str:
    # systemctl is often installed where systemd is not running, as in containers. This is sd_booted(3)'s test.
    if os.path.isdir("/run/systemd/system"):
        return "systemd"
    if shutil.which("rc-service"):
        return "openrc"
    return {"Debian": "debian", "RedHat": "redhat", "Suse": "redhat"}.get(_family(facts), "init")


def _family(facts: Mapping[str, Any]) -> str:
    system = facts.get("os")
    return str(system.get("family")) if isinstance(system, dict) else ""
