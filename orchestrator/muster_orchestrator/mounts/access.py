"""The `allow` and `deny` lines of a mount, matched against the name in a node's certificate."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

_NAME: Final = re.compile(r"\*|(\*\.)?[\w.@-]+")
_ADDRESS_WILDCARD: Final = re.compile(r"(\d+\.)+\*")


@dataclass(frozen=True)
class Rule:
    """One pattern of a line: a name, `*.DOMAIN`, `*` or `/REGEX/`."""

    allows: bool
    pattern: str

    def __post_init__(self) -> None:
        if self._is_regex:
            re.compile(self.pattern[1:-1])
        elif not _NAME.fullmatch(self.pattern):
            raise ValueError("it is not a name, *.DOMAIN, * or /REGEX/")

    @property
    def _is_regex(self) -> bool:
        return len(self.pattern) > 2 and self.pattern[0] == self.pattern[-1] == "/"

    def matches(self, node: str) -> bool:
        if self._is_regex:
            return re.search(self.pattern[1:-1], node) is not None
        if self.pattern.startswith("*"):
            return node.endswith(self.pattern[1:].lower())
        return node == self.pattern.lower()

    @property
    def precedence(self) -> tuple[bool, int, bool]:
        """A name goes before a pattern, a longer domain before a shorter one, and then `deny` before `allow`."""
        if self._is_regex:
            return False, 1, not self.allows
        return not self.pattern.startswith("*"), self.pattern.count("."), not self.allows


def is_address(pattern: str) -> bool:
    try:
        ipaddress.ip_network(pattern, strict=False)
    except ValueError:
        return _ADDRESS_WILDCARD.fullmatch(pattern) is not None
    return True


def admits(rules: Sequence[Rule], node: str) -> bool:
    """A node that no rule matches gets in unless some rule says who is allowed."""
    matching = [rule for rule in rules if rule.matches(node)]
    if not matching:
        return not any(rule.allows for rule in rules)
    return max(matching, key=lambda rule: rule.precedence).allows
