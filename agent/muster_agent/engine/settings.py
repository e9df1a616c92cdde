"""What an operator can set about a run."""

from dataclasses import dataclass

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import DEFAULT_VERSION


@dataclass(frozen=True)
class RunSettings:
    vardir: str
    """Where the agent keeps its memory of past runs, its lock and its backups."""
    node: str = ""
    environment: str = DEFAULT_ENVIRONMENT
    puppet: int = DEFAULT_VERSION
    """The version of Puppet that the catalog was compiled as."""
    modulepath: tuple[str, ...] = ()
    """Absolute folders of modules, for their types, functions and files."""
    code: str | None = None
    """The control repo, where it is at hand, so that a Deferred call can use its functions and data."""
    identity: str | None = None
    """The folder of the node's certificate, with which a Deferred call may log in to Vault."""
    noop: bool = False
    frozen: bool = False
    """With `noop`, holds back even the resources that set `noop => false`."""
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()
    deadline_seconds: float = 3600.0
    lazy_deferred: bool | None = None
    """Resolve each Deferred at its resource's turn, instead of all before the run. None leaves it to `puppet`."""
    show_diff: bool = True
    ignore_schedules: bool = False
    wait_for_lock: float = 0.0
    """How many seconds to wait for another run to end."""

    @property
    def resolves_lazily(self) -> bool:
        return self.puppet >= 8 if self.lazy_deferred is None else self.lazy_deferred
