"""Shell patterns for one file name, by Ruby's rules: for `ignore`, `matches`, Hiera's globs and the module path."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches_any(patterns: Iterable[str], name: str, hidden: bool = False) -> bool:
    """Whether a name fits any of the patterns. Unless `hidden`, only a dot matches a name's leading dot."""
    for pattern in patterns:
        if hidden or not name.startswith(".") or pattern.startswith((".", "\\.")):
            plain = re.sub(r"\\(.)|\[\^", _respell, pattern)
            if fnmatchcase(name, plain):
                return True
    return False


def _respell(found: re.Match[str]) -> str:
    if found[1] is None:
        return "[!"
    return f"[{found[1]}]" if found[1] in "*?[" else found[1]
