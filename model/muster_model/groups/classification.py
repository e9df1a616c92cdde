"""Merges what a node's groups and its classifier give it.

Only the node's leaves count: those of its groups that have no child among them. Each leaf inherits from its ancestors,
and the nearer value wins. Among leaves nothing wins, so two values for one place are a conflict. The exception is an
environment that trumps. The classifier's answer is one more leaf.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import msgspec
import orjson
from msgspec import Struct

from muster_model.errors import Refused
from muster_model.groups.group import AGENT_SPECIFIED, SECRET, Group, Place, class_named, describe, is_secret
from muster_model.groups.hierarchy import Hierarchy
from muster_model.puppetdb.paths import leaves_of

CLASSIFIER: Final = "the classifier"
BRANCH_PIN: Final = "a pin"
_NOTHING: Final = b'{"classes":{},"parameters":{}}'


class Conflicting(Refused):
    """Two of a node's groups, or one and the classifier, give it different values for one thing."""


class Origins(Struct, frozen=True, omit_defaults=True):
    """Where the parts of a classification came from, in words."""

    groups: Sequence[str] = ()
    classes: dict[str, list[str]] = {}
    environment: str = ""


class Classification(NamedTuple):
    """What a node is given from outside the code."""

    environment: str = ""
    document: bytes = _NOTHING
    """JSON: its `classes`, its variables as `parameters`, and any `secrets` among their texts."""
    origins: bytes = b""
    """JSON of `Origins`. No catalog depends on it."""

    @property
    def digest(self) -> str:
        """Empty where the node is given nothing."""
        is_empty = not self.environment and self.document == _NOTHING
        return "" if is_empty else hashlib.sha256(self.environment.encode() + b" " + self.document).hexdigest()


class _Giver(NamedTuple):
    """A group or the classifier, in the line of one leaf."""

    group: Group
    name: str
    heir: str = ""
    """The leaf, if that is another group."""

    def __str__(self) -> str:
        return f"{self.name} (inherited by {self.heir!r})" if self.heir else self.name


def classify(
    hierarchy: Hierarchy, groups: Sequence[str], answer: Classification, pinned_to: str = ""
) -> Classification:
    """`groups` are the node's, `answer` is its classifier's, and `pinned_to` an environment that overrules them all."""
    if not (groups or pinned_to or answer.digest):
        return answer
    lines = list(_lines(hierarchy, groups, answer))
    environment, chooser = (pinned_to, BRANCH_PIN) if pinned_to else _environment(lines)
    givers: dict[str, list[str]] = {}
    for giver in (giver for line in lines for giver in line):
        for name in giver.group.classes:
            if giver.name not in givers.setdefault(name, []):
                givers[name].append(giver.name)
    document = _document(list(givers), _values(lines)) if groups else answer.document
    return Classification(environment, document, msgspec.json.encode(Origins(groups, givers, chooser)))


def environment_of(hierarchy: Hierarchy, groups: Sequence[str], answer: Classification, pinned_to: str = "") -> str:
    """As `classify` gives it, but empty where it is in conflict."""
    try:
        return pinned_to or _environment(list(_lines(hierarchy, groups, answer)))[0]
    except Conflicting:
        return ""


def fixed_environment(hierarchy: Hierarchy, certain: Sequence[str], possible: Sequence[str]) -> str:
    """The one that a node's `certain` groups give it, unless joining another of the `possible` could change that."""
    joined = ([*certain, *hierarchy.lineages[name]] for name in possible if name not in certain)
    given = {environment_of(hierarchy, groups, Classification()) for groups in (certain, *joined)}
    return given.pop() if len(given) == 1 else ""


def _lines(hierarchy: Hierarchy, groups: Sequence[str], answer: Classification) -> Iterator[list[_Giver]]:
    """For each leaf, its ancestors and then itself."""
    parents = {hierarchy.groups[name].parent for name in groups}
    for leaf in (name for name in groups if name not in parents):
        lineage = hierarchy.lineages[leaf]
        yield [_Giver(hierarchy.groups[name], f"the group {name!r}", "" if name == leaf else leaf) for name in lineage]
    given = orjson.loads(answer.document)
    classes = {class_named(name): parameters or {} for name, parameters in given["classes"].items()}
    yield [_Giver(Group(environment=answer.environment, classes=classes, variables=given["parameters"]), CLASSIFIER)]


def _environment(lines: list[list[_Giver]]) -> tuple[str, str]:
    """The environment, and who chose it."""
    naming = ([giver for giver in line if giver.group.environment] for line in lines)
    choosers = [givers[-1] for givers in naming if givers]
    if not choosers:
        return "", ""
    first, *others = [giver for giver in choosers if giver.group.environment_trumps] or choosers
    chosen = first.group.environment
    for other in others:
        if other.group.environment != chosen:
            raise Conflicting(
                f"The node's environment is in conflict: {first} gives {chosen}, and {other} gives "
                f"{other.group.environment}. Set environment_trumps on one group alone, or narrow a rule."
            )
    return ("", "") if chosen == AGENT_SPECIFIED else (chosen, first.name)


def _values(lines: list[list[_Giver]]) -> dict[Place, Any]:
    merged: dict[Place, tuple[Any, _Giver]] = {}
    for line in lines:
        inherited = {place: (value, giver) for giver in line for place, value in giver.group.values()}
        for place, (value, giver) in inherited.items():
            known, first = merged.setdefault(place, (value, giver))
            if _spelling(known) != _spelling(value):
                raise Conflicting(f"The value of {describe(place)} is in conflict: {first} and {giver} differ on it")
            if is_secret(value):
                merged[place] = value, first
    return {place: value for place, (value, _) in merged.items()}


def _revealed(value: Any) -> Any:
    return value[SECRET] if is_secret(value) else value


def _spelling(value: Any) -> bytes:
    """To Python, true and 1 are the same."""
    return orjson.dumps(_revealed(value), option=orjson.OPT_SORT_KEYS)


def _document(class_names: list[str], values: dict[Place, Any]) -> bytes:
    given: dict[str, dict[str, Any]] = {name: {} for name in ("", *class_names)}
    for (class_name, name), value in values.items():
        given[class_name][name] = _revealed(value)
    variables = given.pop("")
    document: dict[str, Any] = {"classes": given, "parameters": variables}
    marked = [leaf for value in values.values() if is_secret(value) for _, leaf in leaves_of(value[SECRET])]
    if secrets := sorted({str(leaf) for leaf in marked if leaf is not None and not isinstance(leaf, bool)}):
        document["secrets"] = secrets
    return orjson.dumps(document)
