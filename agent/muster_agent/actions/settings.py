"""What an operator can set about actions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from muster_model.actions import Action, Task


@dataclass(frozen=True)
class ActionSettings:
    """The `actions` table of `agent.toml`."""

    allow: tuple[str, ...] = ("*",)
    """Globs over `task:NAME` and the other kinds of action, such as `command`. Empty refuses every action."""
    features: tuple[str, ...] = ()
    """For choosing among a task's implementations, beside those that the agent finds."""
    interpreters: Mapping[str, str] = field(default_factory=dict)
    """The program that runs tasks with an extension, such as `.py`."""
    reboot_command: tuple[str, ...] = ("shutdown", "-r", "now")
    boot_id_file: Path = Path("/proc/sys/kernel/random/boot_id")
    """Its content differs after a reboot."""

    def allows(self, action: Action) -> bool:
        name = f"task:{action.name}" if isinstance(action, Task) else action.kind
        return any(fnmatchcase(name, pattern) for pattern in self.allow)
