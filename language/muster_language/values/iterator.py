"""Lazy sequences, which `reverse_each` and `step` give."""

from collections import abc
from typing import TYPE_CHECKING

from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.types import PType


class Iterator:
    """A lazy sequence, which `produce` starts anew for each pass."""

    __slots__ = ("element_type", "produce")

    def __init__(self, produce: abc.Callable[[], abc.Iterable[Value]], element_type: "PType | None" = None) -> None:
        self.produce = produce
        self.element_type = element_type

    def __iter__(self) -> abc.Iterator[Value]:
        return iter(self.produce())

    def __str__(self) -> str:
        return "Iterator-Value" if self.element_type is None else f"Iterator[{self.element_type.generalize()}]-Value"
