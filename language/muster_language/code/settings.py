"""What an operator can set about compiling."""

from dataclasses import dataclass
from functools import cached_property

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import DEFAULT_VERSION, RELEASES, STRICT_VERSION
from muster_model.server_facts import DEFAULT_SERVER_NAME


@dataclass(frozen=True)
class Settings:
    """The options that can change a catalog. Equal settings have equal `repr`s, so a cache can key on that."""

    environment: str = DEFAULT_ENVIRONMENT
    basemodulepath: tuple[str, ...] = ()
    """Folders of modules shared by environments: absolute, or relative to the code's root."""
    puppet: int = DEFAULT_VERSION
    """The major version of Puppet whose language the code is in."""
    hiera_config: str | None = None
    """The hiera.yaml of the global layer."""
    ruby_seconds: float = 60.0
    """How long one call into module Ruby may take, apart from what it has the compiler do."""
    placeholder_seed: int | None = None
    """With a number, eyaml decrypts nothing, and gives placeholders that vary with it. No such catalog is applied."""
    server_name: str = DEFAULT_SERVER_NAME
    server_ip: str = ""
    """With `server_name`, what code sees of its server. They are settings so that every worker gives one answer."""

    @property
    def release(self) -> str:
        """What code sees as Puppet's version, such as `8.10.0`."""
        return RELEASES[self.puppet]

    @cached_property
    def strict(self) -> bool:
        """Whether unknown variables, arithmetic on strings and duplicate hash keys are errors."""
        return self.puppet >= STRICT_VERSION
