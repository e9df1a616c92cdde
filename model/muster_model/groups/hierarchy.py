"""One version of all the node groups, as a tree."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, Final, Self

import msgspec

from muster_model.errors import Refused
from muster_model.groups.group import SECRET, Group, Place, describe, is_secret
from muster_model.groups.rules import has_test_of_facts, parse_rule

GROUPS_LIMIT: Final = 5000
GENERATIONS_LIMIT: Final = 50


class Hierarchy:
    """Groups by name, each with a parent among them or none. `groups` has each after its parent, and else by name."""

    def __init__(self, groups: Mapping[str, Group]) -> None:
        if len(groups) > GROUPS_LIMIT:
            raise Refused(f"There may be {GROUPS_LIMIT:,} groups at most")
        self.lineages = {name: _lineage(groups, name) for name in groups}
        """For each group, its ancestors from the top down and then itself."""
        self.groups = {name: groups[name] for name in sorted(groups, key=self.lineages.__getitem__)}
        self.pinned = {name: frozenset(group.pinned) for name, group in groups.items()}

    @classmethod
    def read(cls, written: Mapping[str, object]) -> Self:
        """Checks what someone wrote."""
        return cls({name: Group.read(name, group) for name, group in written.items()})

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self:
        """For what `to_json` gave."""
        return cls(msgspec.convert(document, dict[str, Group]))

    def to_json(self) -> dict[str, dict[str, Any]]:
        return {name: group.to_json() for name, group in self.groups.items()}

    def require(self, name: str, refusal: Callable[[str], Refused] = Refused) -> Group:
        if name not in self.groups:
            raise refusal(f"There is no group {name[:200]!r}{_advice(name, self.groups)}")
        return self.groups[name]

    def children(self, name: str) -> list[str]:
        return [child for child, group in self.groups.items() if group.parent == name]

    def tests_facts(self, name: str) -> bool:
        """Whether the rule of a group, or of an ancestor, asks about what a node says of itself."""
        rules = (self.groups[each].rule for each in self.lineages[name])
        return any(has_test_of_facts(parse_rule(rule)) for rule in rules if rule)

    def with_secrets_of(self, stored: "Hierarchy") -> "Hierarchy":
        """Fills in each secret that has no value with the one at the same place of the same group."""
        return Hierarchy({name: _filled(name, group, stored) for name, group in self.groups.items()})


def _lineage(groups: Mapping[str, Group], name: str) -> tuple[str, ...]:
    names = [name]
    while parent := groups[names[-1]].parent:
        if parent not in groups:
            raise Refused(f"The group {names[-1]!r} needs its parent {parent[:200]!r}{_advice(parent, groups)}")
        if parent in names:
            raise Refused(f"The group {parent!r} is its own ancestor: {' → '.join([*names, parent])}")
        if len(names) >= GENERATIONS_LIMIT:
            raise Refused(f"Groups may nest {GENERATIONS_LIMIT} deep at most, and {name!r} is deeper")
        names.append(parent)
    return tuple(reversed(names))


def _advice(name: str, groups: Mapping[str, Group]) -> str:
    close = difflib.get_close_matches(name[:200], groups, 1, 0.8)
    return f". Did you mean {close[0]!r}?" if close else ""


def _filled(name: str, group: Group, stored: Hierarchy) -> Group:
    kept = {place: value[SECRET] for place, value in stored.groups.get(name, Group()).values() if is_secret(value)}

    def secret_at(place: Place, given: Any) -> Any:
        if given is None and place not in kept:
            raise Refused(f"The group {name!r}: {describe(place)} is a secret that has no value yet")
        return kept[place] if given is None else given

    return group.with_secrets(secret_at)
