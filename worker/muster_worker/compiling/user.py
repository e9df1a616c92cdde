"""Chooses the user that compiles run as, so that code can't read the worker's keys."""

import os
import pwd
from pathlib import Path

import structlog

import muster_language
from muster_proto.errors import Refused
from muster_proto.runtime.children import python_command
from muster_proto.runtime.programs import Account, run_program

CAN_READ = "import os, sys; sys.exit(not all(os.access(path, os.R_OK | os.X_OK) for path in sys.argv[1:]))"

log = structlog.get_logger()


def compile_user(name: str | None, snapshots: Path) -> Account | None:
    """The user and group to switch to. A user that was asked for by name must work; the default is only tried."""
    snapshots.chmod(0o700)
    try:
        return _usable(name or "nobody", snapshots)
    except Refused as error:
        snapshots.chmod(0o700)
        if name:
            raise
        log.warning("compiles_share_the_workers_user", reason=str(error))
        return None


def _usable(name: str, snapshots: Path) -> Account | None:
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise Refused(f"There is no user {name} to compile as") from None
    if account.pw_uid == os.geteuid():
        return None
    user = Account(account.pw_uid, account.pw_gid, ())
    needed = [str(snapshots), muster_language.__path__[0]]
    try:
        # Hiera data lies there, so other users of the host are kept out.
        os.chown(snapshots, -1, account.pw_gid)
        snapshots.chmod(0o750)
        trial = run_program(python_command("-c", CAN_READ, *needed), user=user, cwd="/", timeout=None)
    except OSError as error:
        raise Refused(f"The worker can't run its Python as {name}: {error.strerror}") from None
    if trial.status:
        raise Refused(f"To compile, {name} must be able to read {' and '.join(needed)}")
    return user
