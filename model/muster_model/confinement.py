"""Which environments are confined: their code is not trusted with anything of another's."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def covers(patterns: Iterable[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
