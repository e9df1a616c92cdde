"""Acts on files with no more rights than a user has."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager

from muster_agent.errors import ResourceError


@contextmanager
def as_user(user: pwd.struct_passwd) -> Iterator[None]:
    """Takes on the user's ids and groups. That holds for the whole process, so the block must be short."""
    uid, gid, groups = os.geteuid(), os.getegid(), os.getgroups()
    if user.pw_uid == uid:
        yield
        return
    if uid != 0:
        raise ResourceError(f"only root can act as {user.pw_name}")
    try:
        os.setgroups(os.getgrouplist(user.pw_name, user.pw_gid))
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)
        os.setgroups(groups)
