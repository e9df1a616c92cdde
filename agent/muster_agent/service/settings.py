"""What an operator can set about the agent service."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from muster_agent.actions.settings import ActionSettings
from muster_agent.facts.settings import EXTERNAL_DIRS, FactSettings
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import DEFAULT_VERSION
from muster_proto.fleet.settings import MemberSettings


@dataclass(frozen=True)
class Settings(MemberSettings):
    """The contents of `agent.toml`."""

    csr_attributes: Path | None = None
    puppet_ssldir: Path | None = None
    """Set, the agent adopts the certificate there and doesn't enrol."""
    state_dir: Path = Path("/var/lib/muster/agent")
    environment: str = DEFAULT_ENVIRONMENT
    interval: float = 1800.0
    """0 turns the timer off."""
    splay: float = 300.0
    run_at_start: bool = True
    noop: bool = False
    watch: bool = False
    catalog_seconds: float = 300.0
    run_seconds: float = 3600.0
    last_good_on_error: bool = False
    """Apply the last good catalog when the code doesn't compile, too, and not only when the fleet doesn't answer."""
    lazy_deferred: bool | None = None
    """By default, as the catalog's version of Puppet does."""
    show_diff: bool = True
    facts: Mapping[str, str] = field(default_factory=dict)
    facts_dirs: tuple[Path, ...] | None = None
    """By default, Facter's folders of external facts."""
    legacy_facts: bool = True
    cloud_facts: bool = False
    metrics_listen: str = ""
    actions: ActionSettings = field(default_factory=ActionSettings)

    @property
    def identity_dir(self) -> Path:
        return self.state_dir / "identity"

    def for_facts(
        self, node: str, plugins: Path | None, environment: str, puppet: int = DEFAULT_VERSION
    ) -> FactSettings:
        return FactSettings(
            certname=node,
            environment=environment,
            puppet=puppet,
            noop=self.noop,
            modules=tuple(sorted(plugins.iterdir())) if plugins else (),
            external_dirs=EXTERNAL_DIRS if self.facts_dirs is None else tuple(self.facts_dirs),
            overrides=self.facts,
            legacy=self.legacy_facts,
            cloud=self.cloud_facts,
            vardir=self.state_dir,
        )
