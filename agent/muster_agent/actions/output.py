"""Keeps a bounded part of what an action prints, and passes it on while the action runs."""

import codecs
import time
from collections.abc import Callable
from typing import Final

from muster_model.actions import LIVE_MESSAGES, LIVE_TEXT_LIMIT

OUTPUT_LIMIT: Final = 2**20
"""Bytes of each stream. Of more than this, the start and the end are kept."""
_HALF: Final = OUTPUT_LIMIT // 2


class Capture:
    """One stream of a program."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.left_out = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - OUTPUT_LIMIT) > 0:
            del self._kept[_HALF : _HALF + excess]
            self.left_out += excess

    def content(self) -> bytes:
        gap = f"\n[{self.left_out:,} bytes are left out]\n".encode() if self.left_out else b""
        return bytes(self._kept[:_HALF] + gap + self._kept[_HALF:])


class LiveOutput:
    """Sends output on in pieces, less often the more there have been, so that a long action stays within its share."""

    def __init__(self, send: Callable[[int, str], None]) -> None:
        self._send = send
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting = ""
        self._sent = 0
        self._put_off()

    def add(self, chunk: bytes) -> None:
        self._waiting += self._decoder.decode(chunk)
        if len(self._waiting) > LIVE_TEXT_LIMIT:
            self._waiting = "[...]" + self._waiting[5 - LIVE_TEXT_LIMIT :]

    def send_if_due(self) -> None:
        if self._waiting and self._sent < LIVE_MESSAGES and time.monotonic() >= self._due:
            self._send(self._sent, self._waiting)
            self._waiting = ""
            self._sent += 1
            self._put_off()

    def _put_off(self) -> None:
        self._due = time.monotonic() + max(0.5, self._sent / 20)


class Printed:
    """All that one program has printed."""

    def __init__(self, live: LiveOutput, *, may_be_json: bool) -> None:
        self.stdout, self.stderr, self.merged = Capture(), Capture(), Capture()
        self._live = live
        self.is_json: bool | None = None if may_be_json else False
        """Whether its standard output opens as an object does. That is not sent live: `_sensitive` may be in it."""

    def add(self, chunk: bytes, *, is_stderr: bool) -> None:
        (self.stderr if is_stderr else self.stdout).add(chunk)
        self.merged.add(chunk)
        if self.is_json is None and not is_stderr and chunk.strip():
            self.is_json = chunk.lstrip().startswith(b"{")
        if is_stderr or not self.is_json:
            self._live.add(chunk)
