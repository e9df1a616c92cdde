"""Reads users and groups, through the name service or from the local files alone."""

import grp
import pwd
from collections.abc import Iterable

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System


def check_name(name: str) -> None:
    """The shadow suite's commands would take some names for an option, or for more than one field."""
    if not name or name.startswith("-") or ":" in name or not name.isprintable():
        raise ResourceError(f"{name!r} cannot be the name of a user or a group")


def whole_number(name: str, text: str) -> str:
    if not text.removeprefix("-").isdecimal():
        raise ResourceError(f"{name} must be a whole number, not {text!r}")
    return str(int(text))


def rows(system: System, path: str, width: int) -> dict[str, list[str]]:
    split = (line.split(":") for line in (system.read_text(path) or "").split("\n"))
    return {row[0]: row for row in split if len(row) == width and row[0][:1] not in "+-#"}


def find_user(system: System, name: str, local: bool = False) -> pwd.struct_passwd | None:
    if local:
        row = rows(system, "/etc/passwd", 7).get(name)
        return pwd.struct_passwd((*row[:2], int(row[2]), int(row[3]), *row[4:])) if row else None
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def find_group(system: System, name: str, local: bool = False) -> grp.struct_group | None:
    if local:
        return next((group for group in local_groups(system) if group.gr_name == name), None)
    try:
        return grp.getgrnam(name)
    except KeyError:
        return None


def local_groups(system: System) -> list[grp.struct_group]:
    return [
        grp.struct_group((name, password, int(gid), members.split(",") if members else []))
        for name, password, gid, members in rows(system, "/etc/group", 4).values()
    ]


def members_wanted(present: Iterable[str], listed: Iterable[str], exactly: bool) -> list[str]:
    return sorted({*listed} if exactly else {*listed, *present})
