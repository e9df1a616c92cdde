"""Ruby's values that Puppet's language has no form for, and can only pass along."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Symbol:
    """A Ruby symbol that a function returned."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class RubyObject:
    """An object that stays in the Ruby process until the compile ends."""

    handle: int
    class_name: str
    text: str = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.text
