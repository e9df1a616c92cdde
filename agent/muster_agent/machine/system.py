"""The one door through which resource types run commands and touch files."""

import grp
import os
import pwd
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from muster_agent.errors import CommandTimeoutError, ResourceError
from muster_agent.machine import files
from muster_agent.machine.selinux import Policy, active_policy
from muster_model.redaction import Secrets

_SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class Completed(NamedTuple):
    status: int
    """The exit status, or minus the signal that ended the command."""
    stdout: str
    stderr: str


class System:
    """`path` is where commands are looked for. `deadline`, on the monotonic clock, cuts every command short."""

    def __init__(self, path: Sequence[str] | None = None, deadline: float | None = None) -> None:
        inherited = [folder for folder in os.environ.get("PATH", "").split(":") if folder.startswith("/")]
        self.path = tuple(dict.fromkeys([*inherited, *_SYSTEM_FOLDERS]) if path is None else path)
        self.deadline = deadline
        self.secrets = Secrets()
        """What a command that was given one of these prints is kept out of its error."""
        self._ids: dict[tuple[str, str], int] = {}

    @cached_property
    def selinux(self) -> Policy | None:
        """None where SELinux is off."""
        return active_policy()

    def which(self, command: str, path: Sequence[str] | None = None) -> str | None:
        folders = [""] if "/" in command else self.path if path is None else path
        places = (os.path.join(folder, command) for folder in folders)
        return next((place for place in places if os.path.isfile(place) and os.access(place, os.X_OK)), None)

    def run(
        self,
        command: Sequence[str],
        *,
        check: bool = False,
        input: str | None = None,
        environment: Mapping[str, str | None] | None = None,
        cwd: str | None = None,
        user: str | int | None = None,
        group: str | int | None = None,
        umask: int | None = None,
        timeout: float | None = None,
        merge_output: bool = False,
    ) -> Completed:
        """Runs a program, without a shell, in the C locale. In `environment`, None removes a variable.

        Raises `ResourceError` if it cannot start, outlasts its time, or, with `check`, exits with a status but 0.
        """
        from muster_proto.runtime.programs import Account, run_program

        program = command[0] if "/" in command[0] else self.which(command[0])
        if program is None:
            raise ResourceError(f"the command {command[0]} was not found")
        if self.deadline is not None:
            left = max(self.deadline - time.monotonic(), 0.0)
            timeout = left if timeout is None else min(timeout, left)
        variables = {**os.environ, "PATH": ":".join(self.path), "LANG": "C", "LC_ALL": "C", "LANGUAGE": None}
        variables.update(environment or {})
        account = _account(None if user is None else self.uid(user), None if group is None else self.gid(group))
        # The command may add or remove accounts.
        self._ids.clear()
        try:
            status, *printed = run_program(
                [program, *command[1:]],
                environment={name: value for name, value in variables.items() if value is not None},
                user=Account(*account),
                input=None if input is None else input.encode(errors="surrogateescape"),
                cwd=cwd,
                umask=umask,
                timeout=timeout,
                merge_output=merge_output,
            )
        except TimeoutError as error:
            raise CommandTimeoutError(str(error)) from None
        except (OSError, ValueError) as error:
            place = f"{program} in {cwd}" if cwd and getattr(error, "filename", None) == cwd else program
            raise ResourceError(f"cannot start {place}: {getattr(error, 'strerror', error)}") from None
        stdout, stderr = (each.decode(errors="surrogateescape") for each in printed)
        if check and status:
            said = (stderr.strip() or stdout.strip())[-2000:]
            if said and self.secrets.within("\n".join([*command, input or "", str(environment)])):
                # It may repeat the secret in any form.
                said = "[output redacted]"
            raise ResourceError(f"{' '.join(command)} exited with {status}" + (f": {said}" if said else ""))
        return Completed(status, stdout, stderr)

    def uid(self, user: str | int) -> int:
        if isinstance(user, int) or user.isdecimal():
            return int(user)
        if ("user", user) not in self._ids:
            try:
                self._ids["user", user] = pwd.getpwnam(user).pw_uid
            except KeyError:
                raise ResourceError(f"there is no user {user}") from None
        return self._ids["user", user]

    def gid(self, group: str | int) -> int:
        if isinstance(group, int) or group.isdecimal():
            return int(group)
        if ("group", group) not in self._ids:
            try:
                self._ids["group", group] = grp.getgrnam(group).gr_gid
            except KeyError:
                raise ResourceError(f"there is no group {group}") from None
        return self._ids["group", group]

    def stat(self, path: str, follow: bool = False) -> os.stat_result | None:
        try:
            return os.stat(path, follow_symlinks=follow)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file. Only links that `files.Entry` trusts are followed."""
        return files.read(path)

    def read_text(self, path: str) -> str | None:
        """As `read`. Bytes that are not UTF-8 survive a round trip through `write`."""
        content = files.read(path)
        return None if content is None else content.decode(errors="surrogateescape")

    def write(
        self, path: str, content: bytes | str, mode: int | None = None, uid: int | None = None, gid: int | None = None
    ) -> None:
        """Replaces a file at one stroke. What is not given stays as it was. A trusted link at `path` is followed."""
        with files.Entry(path, follow=True) as entry:
            is_new = entry.stat() is None
            entry.write([_encoded(content)], mode, uid, gid)
            if is_new:
                self._label(entry, stat.S_IFREG)

    def edit(self, path: str, content: bytes | str, new_mode: int | None = None) -> None:
        """As `write`, for a file that is someone else's: it may be a mount point, be in /proc, or have hard links."""
        with files.Entry(path, follow=True) as entry:
            is_new = entry.stat() is None
            entry.edit(_encoded(content), new_mode)
            if is_new:
                self._label(entry, stat.S_IFREG)

    def _label(self, entry: files.Entry, file_type: int) -> None:
        """The kernel labels a new file by its staging name, which no rule of the policy names."""
        label = self.selinux and self.selinux.default_label(os.path.realpath(entry.path), file_type)
        if label:
            with suppress(OSError):
                entry.set_label(label)

    def make_folder(self, path: str, mode: int | None = None, uid: int | None = None, gid: int | None = None) -> None:
        with files.Entry(path) as entry:
            entry.make_folder(mode, uid, gid)
            self._label(entry, stat.S_IFDIR)

    def remove(self, path: str) -> None:
        """Removes a file or a link, if it is there."""
        if self.stat(path) is not None:
            with files.Entry(path) as entry:
                os.unlink(entry.name, dir_fd=entry.folder)


def _encoded(content: bytes | str) -> bytes:
    return content.encode(errors="surrogateescape") if isinstance(content, str) else content


def _account(uid: int | None, gid: int | None) -> tuple[int | None, int | None, list[int] | None]:
    """The user, group and further groups that a command runs as. Another user gets that user's, and none of ours."""
    if uid is None or uid == os.geteuid():
        return None, None if gid == os.getegid() else gid, None
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        if gid is None:
            raise ResourceError(f"there is no user with the id {uid}, so a group must be given too") from None
        return uid, gid, []
    return uid, entry.pw_gid if gid is None else gid, os.getgrouplist(entry.pw_name, entry.pw_gid)
