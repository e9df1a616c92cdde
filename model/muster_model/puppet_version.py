"""The versions of Puppet whose language muster speaks."""

from typing import Final

RELEASES: Final = {7: "7.23.0", 8: "8.10.0"}
"""The release that each major version is checked against, and that code sees as `$serverversion`."""

DEFAULT_VERSION: Final = 7
STRICT_VERSION: Final = 8
"""What `--strict` and `strict = true` stand for."""


def chosen_version(puppet: int | None, strict: bool) -> int:
    """The version that a user asked for in either way. Raises `ValueError` for one that is unknown, or for two."""
    if puppet is not None and (type(puppet) is not int or puppet not in RELEASES):
        raise ValueError(f"the Puppet version must be {' or '.join(map(str, RELEASES))}, not {puppet!r}")
    if strict and puppet not in (None, STRICT_VERSION):
        raise ValueError(f"strict means Puppet {STRICT_VERSION}, so it can't go with Puppet {puppet}")
    return STRICT_VERSION if strict else puppet or DEFAULT_VERSION
