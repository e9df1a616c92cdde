"""Looks at the host as a service's own user would, which only root can do."""

import os
import pwd
from pathlib import Path

from muster_proto.runtime.programs import Account, run_program


def owner_of(folder: Path) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(folder.stat().st_uid)
    except (KeyError, FileNotFoundError):
        return None


def account_of(user: pwd.struct_passwd | None) -> Account | None:
    """None where the check must run as the caller."""
    if user is None or os.geteuid() != 0:
        return None
    return Account(user.pw_uid, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid))


def may_read(path: str, account: Account | None) -> bool:
    if account is None:
        return os.access(path, os.R_OK)
    return run_program(["test", "-r", path], timeout=None, user=account).status == 0
