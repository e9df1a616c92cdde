"""The Ruby processes that wait between compiles."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Final

from muster_language.errors import PuppetError
from muster_language.ruby.process import RubyProcess

if TYPE_CHECKING:
    from muster_language.compiler import Environment

IDLE_LIMIT: Final = 3
RESIDENT_LIMIT: Final = 256 << 20
PRELOAD_LIMIT: Final = 5000


class RubyPool:
    """The idle parents. Each serves any code in which all that it and its forks have loaded is unchanged."""

    def __init__(self) -> None:
        self._idle: list[RubyProcess] = []

    def take(self, environment: Environment) -> RubyProcess:
        for process in self._idle[::-1]:
            if not process.usable():
                self._idle.remove(process)
                process.close()
            elif process.loaded.agrees_with(environment):
                self._idle.remove(process)
                return process
        return RubyProcess()

    def start_early(self) -> None:
        """Without Ruby this does nothing, since the code may have no need of it."""
        with suppress(PuppetError):
            self._idle.append(RubyProcess())

    def give_back(self, process: RubyProcess) -> None:
        if process.resident_bytes() > RESIDENT_LIMIT or len(process.preloads) > PRELOAD_LIMIT:
            process.close()
        if not process.closed:
            self._idle.append(process)
        if len(self._idle) > IDLE_LIMIT:
            self._idle.pop(0).close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
