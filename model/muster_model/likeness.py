"""Tells when nodes get the same change, although each one's own name and addresses are in it."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Final, NamedTuple, NotRequired, Self, TypedDict

import orjson

from muster_model.diff import ResourceChange

NODE: Final = "NODE"
_NAMES: Final = {"fqdn": NODE, "hostname": "HOST"}
_ADDRESSES: Final = {"ip": "IP", "ip6": "IP6", "mac": "MAC"}


class OwnWords:
    """The texts by which one node differs from its like, each with the word that stands for it."""

    def __init__(self, words: Mapping[str, str]) -> None:
        self.words = dict(words)
        longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])")

    @classmethod
    def of(cls, name: str, facts: Mapping[str, Any]) -> Self:
        return cls({**dict(_networking(facts)), name.partition(".")[0]: _NAMES["hostname"], name: NODE})

    def set_aside(self, value: Any) -> Any:
        """The same data, with the standing words in the place of the node's own."""
        if isinstance(value, str):
            return self._pattern.sub(lambda found: self.words[found[0]], value)
        if isinstance(value, list):
            return [self.set_aside(entry) for entry in value]
        if isinstance(value, dict):
            return {self.set_aside(key): self.set_aside(entry) for key, entry in value.items()}
        return value

    def likeness(self, change: ResourceChange) -> bytes:
        """Equal for two nodes' changes if they are one edit. The lines around it don't count."""
        parameters = [
            {**parameter, "diff": _edited_lines(parameter["diff"])} if "diff" in parameter else parameter
            for parameter in change["parameters"]
        ]
        return orjson.dumps(self.set_aside({**change, "parameters": parameters}))


def _edited_lines(diff: str) -> list[str]:
    return [line for line in diff.splitlines() if not line.startswith((" ", "@@"))]


def _networking(facts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A node writes its own facts, so they may have any shape."""
    networking = _hash(facts.get("networking"))
    for interface in (*map(_hash, _hash(networking.get("interfaces")).values()), networking):
        for fact, word in (_ADDRESSES | _NAMES).items():
            text = interface.get(fact)
            if isinstance(text, str) and text and not _is_shared(text):
                yield text, word


def _hash(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _is_shared(text: str) -> bool:
    try:
        return ipaddress.ip_address(text).is_loopback
    except ValueError:
        return text == "localhost"


class ChangedNode(TypedDict):
    """A node of a plan, as far as grouping needs it."""

    name: str
    changes: list[ResourceChange]
    error: str | None
    own_words: NotRequired[dict[str, str]]


class Group(NamedTuple):
    """The nodes that share exactly these changes and failures."""

    names: list[str]
    errors: list[str]
    changes: list[ResourceChange]


def group_changes(nodes: Iterable[ChangedNode]) -> list[Group]:
    """Each change once, under all the nodes that have it. The widest come first."""
    holders: dict[str | bytes, list[str]] = {}
    shown: dict[str | bytes, Any] = {}
    for node in nodes:
        own = OwnWords(node.get("own_words") or {node["name"]: NODE})
        entries: list[tuple[str | bytes, Any]] = [(own.likeness(change), change) for change in node["changes"]]
        if node["error"]:
            entries.append((own.set_aside(node["error"]), node["error"]))
        for likeness, entry in dict(entries).items():
            holders.setdefault(likeness, []).append(node["name"])
            # What every node has word for word is shown as it is.
            if shown.setdefault(likeness, entry) != entry:
                shown[likeness] = own.set_aside(entry)
    groups: dict[tuple[str, ...], Group] = {}
    for likeness, names in holders.items():
        group = groups.setdefault(tuple(names), Group(names, [], []))
        (group.errors if isinstance(likeness, str) else group.changes).append(shown[likeness])
    return sorted(groups.values(), key=lambda group: -len(group.names))
