"""The exits that `next`, `break` and `return` take."""

from muster_language.errors import Place, PuppetError
from muster_language.values import Value


class Jump(Exception):
    """An early exit with its value, raised as an exception and caught by the construct that it ends."""

    def __init__(self, value: Value = None, place: Place | None = None) -> None:
        self.value = value
        self.place = place

    def misplaced(self) -> PuppetError:
        return PuppetError(f"{type(self).__name__.lower()}() has nothing to leave here", self.place)


class Next(Jump):
    """Ends the innermost lambda, function, template, class or define."""


class Break(Jump):
    """Ends the innermost iteration."""


class Return(Jump):
    """Ends the innermost function, class or define."""
