"""The main program of a keeper: it starts one confined process, and in the end kills all that this has started.

The process's user is numbered after the keeper's own pid. The keeper lasts for as long as any process of that user, so
no two confined processes ever share one. It runs none of an environment's code, and reads nothing that such code says.
"""

import os
import pwd
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

import msgspec

from muster_proto.errors import Refused
from muster_proto.runtime.children import Pipe
from muster_worker.confining.landlock import Ruleset, set_process_option

MOST_THREADS: Final = 512
SYSTEM_PATHS: Final = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/var/lib/gems", "/dev/urandom", "/dev/random", "/dev/zero"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/os-release", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf"),
    *("/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/openssl.cnf"),
    "/etc/crypto-policies",
)
CHILDREN: Final = Path("/proc/thread-self/children")
"""The worker's unit hides other users' processes in /proc, but not this."""
_CHILD_SUBREAPER: Final = 36


class Orders(msgspec.Struct):
    """The worker's first message. The keeper answers with why it can't carry them out, or with no text."""

    command: list[str]
    first_uid: int
    group: int
    readable: list[str]
    private: list[str]
    """Folders that no readable path may hold."""


def start(orders: Orders, uid: int, scratch: str, pipe: int) -> subprocess.Popen[bytes]:
    with suppress(KeyError):
        raise Refused(f"the user id {uid} is {pwd.getpwuid(uid).pw_name}'s. Set confined_first_uid to a free range")
    if not CHILDREN.exists():
        raise Refused(f"the kernel has no {CHILDREN}")
    readable = [*SYSTEM_PATHS, sys.prefix, sys.base_prefix, *sys.path, *orders.readable]
    for path in readable:
        for private in orders.private:
            if Path(private).resolve().is_relative_to(Path(path).resolve()):
                raise Refused(f"it would read {path}, and so the worker's own {private}")
    try:
        ruleset = Ruleset(readable, [scratch, os.devnull])
    except OSError as error:
        raise Refused(f"the kernel, or a filter of system calls, allows it no Landlock ({error.strerror})") from None

    def restrict() -> None:
        resource.setrlimit(resource.RLIMIT_NPROC, (MOST_THREADS, MOST_THREADS))
        ruleset.enforce()

    try:
        set_process_option(_CHILD_SUBREAPER)
        os.chown(scratch, uid, orders.group)
        return subprocess.Popen(
            [*orders.command, str(pipe)],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=[pipe],
            env={**os.environ, "HOME": scratch, "TMPDIR": scratch},
            user=uid,
            group=orders.group,
            extra_groups=(),
            start_new_session=True,
            preexec_fn=restrict,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise Refused(f"it can't start a process as the user {uid} ({error}). See confined_first_uid") from None


def outlast(child: subprocess.Popen[bytes]) -> int:
    """Waits until the child or the keeper's standard input ends, and then until nothing is left of the child's."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_kill_at_end_of_input, args=(os.pidfd_open(child.pid),), daemon=True).start()
    while (ended := os.wait())[0] != child.pid:
        pass
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    with suppress(ChildProcessError):
        while True:
            # Each orphan becomes the keeper's child, and keeps its pid until it is waited for.
            for pid in CHILDREN.read_text().split():
                os.kill(int(pid), signal.SIGKILL)
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            time.sleep(0.005)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _kill_at_end_of_input(pidfd: int) -> None:
    os.read(0, 1)
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)


def _remove(scratch: str, uid: int) -> None:
    """The worker's unit takes from root the right to enter other users' folders."""
    with suppress(OSError):
        os.rmdir(scratch)
        return
    with suppress(OSError):
        os.seteuid(uid)
        shutil.rmtree(scratch, ignore_errors=True)


def main() -> int:
    end = socket.socket(fileno=int(sys.argv[1]))
    pipe: Pipe[str, Orders] = Pipe(end, Orders)
    orders = pipe.receive()
    uid, scratch = orders.first_uid + os.getpid(), tempfile.mkdtemp(prefix="muster-confined-")
    try:
        with end:
            try:
                child = start(orders, uid, scratch, end.fileno())
            except Refused as refusal:
                pipe.send(str(refusal))
                return 1
            with suppress(EOFError):
                pipe.send("")
        return outlast(child)
    finally:
        _remove(scratch, uid)


if __name__ == "__main__":
    sys.exit(main())
