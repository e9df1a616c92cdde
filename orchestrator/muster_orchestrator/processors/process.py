"""The Ruby process in which one report processor runs, as another user and with none of the orchestrator's secrets."""

import os
import pwd
import shutil
import socket
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final, Literal

import msgspec
import structlog

from muster_orchestrator.processors.library import RUNTIME, Library
from muster_orchestrator.processors.puppet_report import PuppetReport
from muster_orchestrator.settings import Settings
from muster_proto.errors import FleetError
from muster_proto.runtime.children import Child

Reason = Literal["start", "error", "timeout", "crash"]

PUPPET_SETTINGS: Final = {
    "confdir": "/etc/puppetlabs/puppet",
    "config": "$confdir/puppet.conf",
    "vardir": "/var/lib/muster-reports",
    "reportdir": "$vardir/reports",
    "logdir": "$vardir/log",
    "statedir": "$vardir/state",
    "server": "$certname",
}
PASSED_VARIABLES: Final = ("PATH", "TZ", "GEM_HOME", "GEM_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
PROXY_VARIABLES: Final = ("http_proxy", "https_proxy", "no_proxy")
SWITCHING_CAPABILITIES: Final = 0b1110_0000
"""CAP_SETUID, CAP_SETGID and CAP_KILL."""
LOG_LEVELS: Final = {"debug": "debug", "info": "info", "notice": "info", "warning": "warning"}
"""Puppet's other levels are errors."""

log = structlog.get_logger()


class ProcessorFailed(FleetError):
    """A processor did not start, or did not get through a report."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class _Start(msgspec.Struct):
    """The first message: which processor to load, and its surroundings."""

    name: str
    version: str
    libdirs: list[Path]
    settings: dict[str, str]


class _Answer(msgspec.Struct):
    """What the processor logged since the last answer, as levels and messages, and the error if it raised one."""

    error: str | None
    logs: list[tuple[str, str]]


class ProcessorProcess:
    """A loaded processor. Its code is a copy in a folder of its own, since its user can't read the orchestrator's."""

    def __init__(self, name: str, settings: Settings, library: Library, write_library: Callable[[Path], None]) -> None:
        self.library = library
        self.is_alive = True
        self._name = name
        self._timeout = settings.report_processors.timeout_seconds
        command = [*_as_user(settings.report_processors.user), _ruby(settings.report_processors.ruby), "-W0"]
        self._folder = TemporaryDirectory(prefix="muster-processor-")
        folder = Path(self._folder.name)
        try:
            shutil.copytree(RUNTIME, folder / "runtime")
            shutil.copy(settings.state_dir / "ca.pem", folder)
            write_library(folder / "code")
            _open_to_all(folder)
            self._child: Child[_Start | PuppetReport, _Answer] = Child(
                [*command, str(folder / "runtime/main.rb")], _Answer, environment=_environment(), as_json=True
            )
        except BaseException:
            self._folder.cleanup()
            raise
        try:
            self._ask(self._opening(settings, folder))
        except ProcessorFailed as failure:
            self.close()
            raise ProcessorFailed("start", str(failure)) from None

    def process(self, report: PuppetReport) -> None:
        self._ask(report)

    def close(self, seconds: float = 0) -> int:
        """Gives the exit status. `seconds` is how long threads that the processor started may go on."""
        self.is_alive = False
        status = self._child.close(seconds)
        self._folder.cleanup()
        return status

    def _opening(self, settings: Settings, folder: Path) -> _Start:
        own = settings.report_processors
        libdirs = [folder / "runtime/lib", *own.libdirs, *(folder / "code" / each for each in self.library.libdirs)]
        described = {
            "certname": socket.getfqdn(),
            "localcacert": str(folder / "ca.pem"),
            "environment": own.environment,
            "reports": ",".join(settings.reports),
            "log_level": settings.log_level,
        }
        return _Start(
            self._name, self.library.puppet_release, libdirs, {**PUPPET_SETTINGS, **described, **own.settings}
        )

    def _ask(self, request: _Start | PuppetReport) -> None:
        deadline = time.monotonic() + self._timeout
        try:
            self._child.pipe.send(request, deadline)
            answer = self._child.pipe.receive(deadline)
        except TimeoutError:
            self.close()
            raise ProcessorFailed("timeout", f"It took more than {self._timeout:g} seconds, and was killed") from None
        except (EOFError, OSError):
            raise ProcessorFailed("crash", f"Its process ended with status {self.close(1)}") from None
        for level, message in answer.logs:
            getattr(log, LOG_LEVELS.get(level, "error"))("report_processor_log", processor=self._name, message=message)
        if answer.error is not None:
            raise ProcessorFailed("error", answer.error)


def _ruby(name: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise ProcessorFailed("start", f"Report processors need Ruby, and there is no program {name}")
    return found


def _as_user(name: str) -> list[str]:
    """The start of a command. A plain change of user would pass on the ambient capabilities that allow it."""
    try:
        account = pwd.getpwnam(name)
    except KeyError:
        raise ProcessorFailed("start", f"There is no user {name} to run report processors as") from None
    if account.pw_uid == os.geteuid():
        return []
    if _capabilities() & SWITCHING_CAPABILITIES != SWITCHING_CAPABILITIES:
        raise ProcessorFailed(
            "start", f"To run report processors as {name}, the orchestrator needs CAP_SETUID, CAP_SETGID and CAP_KILL"
        )
    identity = [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--init-groups"]
    return ["setpriv", *identity, "--inh-caps=-all", "--ambient-caps=-all"]


def _capabilities() -> int:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["CapEff"], 16)


def _environment() -> dict[str, str]:
    """By name, since a variable such as PGPASSWORD is a key of ours too."""
    passed = {name: os.environ[name] for name in (*PASSED_VARIABLES, *PROXY_VARIABLES) if name in os.environ}
    return {**passed, "HOME": "/nonexistent", "LANG": "C.UTF-8"}


def _open_to_all(folder: Path) -> None:
    """It holds no secret: every node gets its modules' `lib` as plugins."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
