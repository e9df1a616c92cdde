"""Where facts come from, and how long each may take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muster_model.puppet_version import DEFAULT_VERSION

EXTERNAL_DIRS = (
    Path("/etc/puppetlabs/facter/facts.d"),
    Path("/etc/facter/facts.d"),
    Path("/opt/puppetlabs/facter/facts.d"),
)


@dataclass(frozen=True)
class FactSettings:
    """What one gathering of facts is told."""

    certname: str | None = None
    """With a name, the facts that a Puppet agent adds are given too."""
    environment: str | None = None
    puppet: int = DEFAULT_VERSION
    """The version of Puppet that the facts name as the agent's."""
    noop: bool = False
    modules: tuple[Path, ...] = ()
    """Folders laid out like a module: facts.d/, lib/facter/, lib/muster/facts/."""
    external_dirs: tuple[Path, ...] = EXTERNAL_DIRS
    overrides: Mapping[str, Any] = field(default_factory=dict)
    legacy: bool = True
    cloud: bool = False
    cloud_url: str = "http://169.254.169.254"
    timeout: float = 30
    """Seconds for each fact, script or group of core facts."""
    vardir: Path = Path("/var/lib/muster")
    """What Ruby facts see as `Puppet[:vardir]`, where modules keep their state."""
