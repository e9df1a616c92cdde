"""Repeats here what Ruby changes in place in its copies of arrays and hashes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from muster_language.values import Value, make_hash

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

T = TypeVar("T")


class Lent:
    """The arrays and hashes that one call has copies of. Both sides number them alike: depth first, as lent."""

    __slots__ = ("containers", "stale", "values")

    def __init__(self, values: list[Value]) -> None:
        self.values = values
        """Lent, and not numbered yet: few calls change anything."""
        self.containers: list[Any] = []
        self.stale: list[int] = []
        """Changed since by way of another copy."""

    def number(self) -> None:
        waiting, self.values = self.values[::-1], []
        while waiting:
            value = waiting.pop()
            if type(value) is list or type(value) is dict:
                self.containers.append(value)
                waiting += reversed(value.values() if type(value) is dict else value)

    def refreshed(self) -> list[list[Any]]:
        """The new contents of the stale ones, whose items are thereby lent."""
        rows: list[list[Any]] = [[number, self.containers[number]] for number in dict.fromkeys(self.stale)]
        self.stale = []
        for _, container in rows:
            self.values += container.values() if type(container) is dict else container
        return rows


def apply_changes(compilation: Compilation, lent: Lent, everyone: list[Lent], rows: list[list[Any]]) -> None:
    """A row is a number, the keys (None for an array), the items, and which items are the numbers of containers."""
    for each in everyone:
        each.number()
    containers = lent.containers
    containers += [[] if keys is None else {} for number, keys, _, _ in rows if number >= len(containers)]
    changed: dict[int, int] = {}
    for number, keys, items, links in rows:
        for position in links:
            items[position] = containers[items[position]]
        container = containers[number]
        content = items if keys is None else make_hash(zip(keys, items, strict=True))
        if not _same(container, content):
            if compilation.tracer is not None:
                compilation.tracer.mutates(container)
            compilation.will_change(container)
            container.clear()
            (container.extend if keys is None else container.update)(content)
            changed[id(container)] = number
    for each in everyone:
        each.stale += [
            number
            for number, container in enumerate(each.containers)
            if id(container) in changed and (each is not lent or changed[id(container)] != number)
        ]


def find_holder(compilation: Compilation, wanted: Mapping[int, T]) -> tuple[str, T] | None:
    """A variable or attribute that holds one of the values with these ids, and that value's entry."""
    tables = [(f"${name}::" if name else "$", scope.variables) for name, scope in compilation.class_scopes.items()]
    tables += [(f"{resource.ref}'s ", resource.parameters) for resource in compilation.catalog.resources]
    for prefix, table in tables:
        for name, value in table.items():
            held = Lent([value])
            held.number()
            parts = [item for each in held.containers for item in (each.values() if type(each) is dict else each)]
            for part in [value, *parts]:
                if id(part) in wanted:
                    return prefix + name, wanted[id(part)]
    return None


def _same(before: Any, after: Any) -> bool:
    if type(before) is dict:
        return list(before) == list(after) and _same(list(before.values()), list(after.values()))
    return len(before) == len(after) and all(
        old is new or (type(old) is type(new) and type(old) not in (list, dict) and old == new)
        for old, new in zip(before, after, strict=True)
    )
