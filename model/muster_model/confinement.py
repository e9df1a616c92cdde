"""Which environments are confined: their code is not trusted with anything of another's."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def covers(patterns: Iterable[str], environment: str) -> bool:
    return any(fnmatchcase(environment, pattern) for pattern in patterns)
