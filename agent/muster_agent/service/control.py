"""The socket in the state folder, through which `muster agent --once` has the running service make its run."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Final

from muster_agent.service.manual import Ended, Interrupt, ManualRun, RunRequest
from muster_agent.service.protocol import Progress
from muster_proto.runtime.children import Pipe

SOCKET: Final = "control.sock"
FLUSH_SECONDS: Final = 5

ToService = RunRequest | Interrupt
FromService = Progress | Ended


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder."""
    descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET}"
    finally:
        os.close(descriptor)


def connect(folder: Path) -> socket.socket | None:
    """None if no service is listening."""
    end = socket.socket(socket.AF_UNIX)
    try:
        with _address(folder) as address:
            end.connect(address)
    except (FileNotFoundError, ConnectionRefusedError):
        end.close()
        return None
    return end


class ControlServer:
    """Takes requests for runs from the agent's own user and from root, and relays each run's progress."""

    def __init__(self, folder: Path, on_request: Callable[[ManualRun], None]) -> None:
        self._path = folder / SOCKET
        self._on_request = on_request
        self._callers: list[threading.Thread] = []
        self._listener = socket.socket(socket.AF_UNIX)
        self._path.unlink(missing_ok=True)
        with _address(folder) as address:
            self._listener.bind(address)
        # Nobody can connect before `listen`.
        self._path.chmod(0o600)
        self._listener.listen()

    def serve(self) -> None:
        """Until `close`."""
        with suppress(OSError):
            while True:
                caller = threading.Thread(target=self._attend, args=(self._listener.accept()[0],), daemon=True)
                caller.start()
                self._callers = [*filter(threading.Thread.is_alive, self._callers), caller]

    def close(self) -> None:
        """Lets the last word of a run that has just ended reach its caller."""
        self._path.unlink(missing_ok=True)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for caller in self._callers:
            caller.join(FLUSH_SECONDS)

    def _attend(self, end: socket.socket) -> None:
        """The run only fills a queue, so a caller that reads slowly doesn't hold it up."""
        pipe: Pipe[FromService, ToService] = Pipe(end, ToService)
        news: SimpleQueue[FromService] = SimpleQueue()
        with end, suppress(EOFError, OSError):
            request = pipe.receive()
            if not isinstance(request, RunRequest):
                return
            run = ManualRun(request, news.put)
            threading.Thread(target=_pass_interrupts, args=(pipe, run), daemon=True).start()
            self._on_request(run)
            message = None
            while not isinstance(message, Ended):
                message = news.get()
                pipe.send(message)


def _pass_interrupts(pipe: Pipe[FromService, ToService], run: ManualRun) -> None:
    with suppress(EOFError, OSError):
        while True:
            pipe.receive()
            run.interrupt()
    # A caller that is gone counts as one Ctrl-C, but never as the second.
    if not run.interrupted:
        run.interrupt()
