"""What every native type shares: it names the parameters that it acts on, and passes over no other in silence."""

from collections.abc import Mapping
from typing import ClassVar

from muster_agent.errors import ResourceError
from muster_agent.resource import Context, Resource, ResourceType, Spec, State

Release = tuple[int, ...]
"""A module's version, such as `(9, 7, 0)`."""
NEWEST: Release = (10**6,)


class NativeType(ResourceType[Spec, State]):
    """A type that muster implements in the place of one of Puppet's, or of a module's.

    `parse` refuses only what makes Puppet refuse a catalog. Any other bad value fails its resource, at its turn.
    """

    inert: ClassVar[Mapping[str, str]] = {}
    """The parameters that it takes and has no use for, each with why. The report says so of each that is given."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.release = NEWEST
        """Which release of its module to behave as."""
        self._known = frozenset({self.name_parameter, *self.parameters, *self.inert})

    def check_parameters(self, resource: Resource) -> None:
        given = resource.parameters.keys()
        if not given <= self._known:
            unknown = ", ".join(sorted(given - self._known))
            raise ResourceError(f"muster's {resource.type} type does not know {unknown}, so it leaves this alone")
        for name, reason in self.inert_for(resource).items():
            if name in given:
                self.context.log("info", f"{name} has no effect: {reason}")

    def inert_for(self, resource: Resource) -> Mapping[str, str]:
        """As `inert`, for a type where that depends on the provider or the release."""
        return self.inert


def names(text: str) -> tuple[str, ...]:
    """The names in a list that is written with spaces."""
    return tuple(text.split())


def strict_flag(resource: Resource, name: str, default: bool = False) -> bool:
    """A boolean for which Puppet takes no `yes` or `no`."""
    return resource.choice(name, ("true", "false"), "true" if default else "false") == "true"
