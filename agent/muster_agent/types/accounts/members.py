"""What the group and user types share about a group's `members`."""

import os
from collections.abc import Mapping
from typing import Any

from muster_agent.machine.system import System
from muster_agent.resource import Context


class PendingMembers:
    """The groups that have listed a user whom the run is yet to create. The user joins them once it exists."""

    def __init__(self, context: Context) -> None:
        self.groups_of: dict[str, list[str]] = {}

    def close(self) -> None:
        self.groups_of.clear()


def puppet_manages_members(system: System, facts: Mapping[str, Any]) -> bool:
    """Whether Puppet would heed `members` here. Elsewhere, a list may never have been enforced."""
    if system.which("lgroupadd") and system.which("luseradd") and os.path.exists("/etc/libuser.conf"):
        return True
    release = facts.get("os", {})
    major = str(release.get("release", {}).get("major", ""))
    first_major = 40 if release.get("name") == "Fedora" else 10
    return release.get("family") == "RedHat" and major.isdecimal() and int(major) >= first_major
