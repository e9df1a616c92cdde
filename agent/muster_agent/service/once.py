"""`muster agent --once`: one run against the fleet, now.

A node has one identity, one queue and one state folder, so only one process at a time may be its agent. If the service
is running, it makes the run and relays its progress. If not, this process is the agent until the run's report is sent.
"""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Final

from muster_agent.service import control
from muster_agent.service.manual import NOTHING_CHANGED, Ended, Interrupt, ManualRun, RunRequest
from muster_agent.service.protocol import Progress
from muster_agent.service.settings import Settings
from muster_proto.errors import Conflict, Unavailable
from muster_proto.runtime.children import Pipe
from muster_proto.runtime.storage import exclusive_lock

STARTUP_SECONDS: Final = 30
"""For a service that has only just been started to listen."""
JOIN_SECONDS: Final = 10
POLL_SECONDS: Final = 0.1


class OneRun:
    """Has the service make a run, or makes it here. Any thread may call `interrupt`."""

    def __init__(self, settings: Settings, request: RunRequest, show: Callable[[Progress], None]) -> None:
        self._settings = settings
        self._request = request
        self._show = show
        self._given_up = threading.Event()
        self._pass_on: Callable[[], None] = lambda: None
        self._ended = Ended(error=NOTHING_CHANGED)

    def interrupt(self) -> None:
        self._given_up.set()
        self._pass_on()

    def run(self) -> Ended:
        """Raises `FleetError` if no run could be asked for."""
        folder = self._settings.state_dir
        with ExitStack() as locks:
            if not self._wait_for_others(locks):
                return self._ended
            try:
                locks.enter_context(exclusive_lock(folder, "agent"))
            except Conflict:
                locks.close()
                return self._through_service()
            return self._alone()

    def _wait_for_others(self, locks: ExitStack) -> bool:
        waited = 0
        while not self._given_up.is_set():
            try:
                locks.enter_context(exclusive_lock(self._settings.state_dir, "once"))
                return True
            except Conflict:
                waited += 1
            # A service that is starting holds the lock too, but only for a moment.
            if waited == 2:
                self._show(Progress("status", "Waiting for the run that is under way"))
            self._given_up.wait(POLL_SECONDS)
        return False

    def _through_service(self) -> Ended:
        end = self._connect()
        if end is None:
            return self._ended
        pipe: Pipe[control.ToService, control.FromService] = Pipe(end, control.FromService)

        def pass_on() -> None:
            with suppress(EOFError, OSError):
                pipe.send(Interrupt())

        with end, suppress(EOFError):
            pipe.send(self._request)
            self._forward_interrupts(pass_on)
            while isinstance(message := pipe.receive(), Progress):
                self._show(message)
            return message
        raise Unavailable("The agent service ended before the run did")

    def _connect(self) -> socket.socket | None:
        ends = time.monotonic() + STARTUP_SECONDS
        while time.monotonic() < ends:
            if end := control.connect(self._settings.state_dir):
                return end
            if self._given_up.wait(POLL_SECONDS):
                return None
        raise Unavailable(
            "The agent service is running, but takes no requests. It may be waiting to join the fleet, or be of an "
            "earlier release and need a restart. Its log will say."
        )

    def _alone(self) -> Ended:
        from muster_agent.service.daemon import Agent
        from muster_agent.service.joining import node_membership

        stop_joining = threading.Event()
        self._forward_interrupts(stop_joining.set)
        timer = threading.Timer(JOIN_SECONDS, stop_joining.set)
        timer.start()
        try:
            membership = node_membership(self._settings, stop_joining)
        finally:
            timer.cancel()
        if self._given_up.is_set():
            return self._ended
        if membership is None:
            raise Unavailable("This node has not joined the fleet yet. Run again once it is approved.")
        manual = ManualRun(self._request, self._hear)
        self._forward_interrupts(manual.interrupt)
        Agent(replace(self._settings, watch=False), membership, threading.Event()).run_once(manual)
        return self._ended

    def _hear(self, message: Progress | Ended) -> None:
        if isinstance(message, Ended):
            self._ended = message
        else:
            self._show(message)

    def _forward_interrupts(self, receiver: Callable[[], None]) -> None:
        self._pass_on = receiver
        if self._given_up.is_set():
            receiver()
