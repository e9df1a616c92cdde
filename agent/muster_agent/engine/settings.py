"""What an operator can set about a run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RunSettings:
    vardir: str
    """Where the agent keeps its memory of past runs, its lock and its backups."""
    node: str = ""
    environment: str = "production"
    modulepath: tuple[str, ...] = ()
    """Absolute folders of modules, for their types, functions and files."""
    code: str | None = None
    """The control repo, where it is at hand, so that a Deferred call can use its functions and data."""
    noop: bool = False
    frozen: bool = False
    """With `noop`, holds back even the resources that set `noop => false`."""
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()
    deadline_seconds: float = 3600.0
    lazy_deferred: bool = False
    """Resolve each Deferred at its resource's turn, as Puppet 8 does, instead of all before the run."""
    show_diff: bool = True
    ignore_schedules: bool = False
    wait_for_lock: float = 0.0
    """How many seconds to wait for another run to end."""
