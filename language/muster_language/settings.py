"""What an operator can set about compiling."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Equal settings have equal `repr`s, so a cache can key on that."""

    environment: str = "production"
    basemodulepath: tuple[str, ...] = ()
    """Folders of modules shared by environments: absolute, or relative to the code's root."""
    strict: bool = False
    """Puppet 8's behaviour: unknown variables, arithmetic on strings and duplicate hash keys are errors."""
    hiera_config: str | None = None
    """The hiera.yaml of the global layer."""
    ruby_seconds: float = 60.0
    """How long one call into module Ruby may take."""
