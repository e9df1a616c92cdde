"""What one action has to work with on the node: a folder, its files, and a way to run programs within its limits."""

import errno
import os
import pwd
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from muster_agent.actions.journal import ActionJournal
from muster_agent.actions.output import LiveOutput, Printed
from muster_agent.actions.settings import ActionSettings
from muster_agent.facts.settings import FactSettings
from muster_agent.service.settings import Settings
from muster_model.actions import ActionFile, ErrorKind, Result
from muster_model.snapshot import check_path
from muster_proto.errors import FleetError
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.runtime.programs import Account, child_environment, run_program

JOB_VARIABLE: Final = "MUSTER_JOB_ID"
"""Each process inherits it, which shows whose it is after it has left its session, or outlived the agent."""


class ActionFailed(Exception):
    """An action can't go on."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.result = Result.failure(kind, message)


class Exited(NamedTuple):
    """How a program ended, and what it printed."""

    status: int
    """As a shell gives it: 128 and up for a signal, and 126 or 127 if the program could not start."""
    printed: Printed
    cut_short: Result | None = None
    """Why it was ended, if it did not end by itself."""


@dataclass(frozen=True)
class Site:
    """What all the actions of a node share."""

    agent: Settings
    folder: Path
    journal: ActionJournal
    client: OrchestratorClient
    fact_settings: Callable[[], FactSettings]
    stopping: threading.Event

    @property
    def settings(self) -> ActionSettings:
        return self.agent.actions


@dataclass
class Workspace:
    """One action's surroundings. Only `cancelled` is for other threads."""

    site: Site
    job: str
    deadline: float
    """By the wall clock, which goes on through a reboot."""
    grants: Mapping[str, str]
    live: LiveOutput
    cancelled: threading.Event
    run_as: str | None = None

    @property
    def settings(self) -> ActionSettings:
        return self.site.settings

    @cached_property
    def folder(self) -> Path:
        """It is in the agent's own, since /tmp often runs no programs, unless another user must reach it."""
        return Path(tempfile.mkdtemp(prefix=self._folder_prefix, dir=None if self._user else self.site.folder))

    def fetch(self, files: Iterable[ActionFile], mode_of: Callable[[str], int] = lambda _: 0o700) -> None:
        """Puts files in the folder, by default as programs. All that is there then belongs to the action's user."""
        paths: dict[str, list[str]] = {}
        for file in files:
            paths.setdefault(file.digest, []).append(file.path)
        try:
            for digest, content in self.site.client.blobs(list(paths), self.grants):
                for path in paths[digest]:
                    place = self.folder / check_path(path)
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.write_bytes(content)
                    place.chmod(mode_of(path))
            if self._user:
                # The folder goes last, so the user can put no link in it meanwhile.
                for place in (*self.folder.rglob("*"), self.folder):
                    os.chown(place, self._user.pw_uid, self._user.pw_gid)
        except (FleetError, OSError) as error:
            raise ActionFailed(ErrorKind.TASK_FILE, f"Its files could not be put on the node: {error}") from None

    def run(
        self,
        command: Sequence[str],
        *,
        input: bytes | None = None,
        variables: Mapping[str, str] | None = None,
        may_print_json: bool = False,
    ) -> Exited:
        """Runs a program, with no shell around it, until it ends, is cancelled or runs out of time."""
        self.check()
        printed = Printed(self.live, may_be_json=may_print_json)
        user = self._user
        account = user and Account(user.pw_uid, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid))
        environment = {**self._environment(), **(variables or {}), JOB_VARIABLE: self.job}
        try:
            finished = run_program(
                command,
                timeout=None,
                environment=environment,
                user=account,
                input=input,
                cwd="/",
                watcher=_Watcher(self, printed),
            )
        except ActionFailed as failed:
            return Exited(-1, printed, failed.result)
        except ValueError:
            raise ActionFailed(ErrorKind.TASK, "An argument or a variable holds a NUL, which none can") from None
        except OSError as error:
            printed.add(_why_unstarted(command[0], error).encode(), is_stderr=True)
            return Exited(127 if error.errno == errno.ENOENT else 126, printed)
        return Exited(finished.status if finished.status >= 0 else 128 - finished.status, printed)

    def require_own_user(self, what: str) -> None:
        if self._user:
            raise ActionFailed(ErrorKind.REFUSED, f"{what} runs only as the agent's own user, not as {self.run_as}")

    def check(self) -> None:
        """Raises if the action must end."""
        if self.cancelled.is_set():
            raise ActionFailed(ErrorKind.CANCELLED, "The job was cancelled")
        if time.time() > self.deadline:
            raise ActionFailed(ErrorKind.TIMEOUT, "It did not end within the job's timeout")

    def end_processes(self, leader: int | None = None) -> None:
        # Loaded late, so that an idle agent stays small.
        from muster_agent.actions.processes import end_processes

        end_processes((JOB_VARIABLE, self.job), leader)

    def remove_folder(self) -> None:
        """Also one that an earlier agent made for the job."""
        for parent in (self.site.folder, Path(tempfile.gettempdir())):
            for folder in parent.glob(f"{self._folder_prefix}*"):
                shutil.rmtree(folder, ignore_errors=True)

    @property
    def _folder_prefix(self) -> str:
        return f"muster-{self.job}-"

    @cached_property
    def _user(self) -> pwd.struct_passwd | None:
        """None for the agent's own."""
        if self.run_as is None:
            return None
        try:
            user = pwd.getpwnam(self.run_as)
        except (KeyError, ValueError):
            raise ActionFailed(ErrorKind.REFUSED, f"This node has no user {self.run_as!r}") from None
        return None if user.pw_uid == os.geteuid() else user

    def _environment(self) -> dict[str, str]:
        if user := self._user:
            return child_environment() | {"HOME": user.pw_dir, "USER": user.pw_name, "LOGNAME": user.pw_name}
        return {"HOME": os.path.expanduser("~")} | child_environment()


class _Watcher(NamedTuple):
    workspace: Workspace
    output: Printed

    def printed(self, chunk: bytes, *, is_stderr: bool) -> None:
        self.output.add(chunk, is_stderr=is_stderr)

    def tick(self, pid: int) -> None:
        self.workspace.live.send_if_due()
        try:
            self.workspace.check()
        except ActionFailed:
            self.workspace.end_processes(pid)
            raise


def _why_unstarted(program: str, error: OSError) -> str:
    hint = ""
    if error.errno == errno.E2BIG:
        hint = ". A task that takes large values needs `stdin` as its input_method"
    elif error.errno == errno.ENOENT and os.path.exists(program):
        hint = ". The interpreter on its first line is missing, or that line ends in CRLF"
    return f"{os.path.basename(program)}: {error.strerror}{hint}\n"
