"""The newest fleet state that a worker or a gateway has seen, kept on disk."""

import base64
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

import structlog

from muster_proto.errors import FleetError, Unavailable
from muster_proto.fleet.state import Fleet
from muster_proto.messages import FleetState
from muster_proto.runtime.storage import read_record, write_record
from muster_proto.wire.envelope import POOL, EnvelopeCodec, parse

FORMAT: Final = 1
RETRY_SECONDS: Final = 10

log = structlog.get_logger()


class FleetStateCache:
    """Holds the fleet state, takes newer ones from the bus, and fetches one when it may have missed some."""

    def __init__(self, path: Path, codec: EnvelopeCodec, fetch: Callable[[], bytes]) -> None:
        self._path = path
        self._codec = codec
        self._fetch = fetch
        self._changing = threading.Lock()
        self._fetching = threading.Lock()
        self._next_fetch = 0.0
        self.changed = threading.Event()
        self.confirmed = False
        """Whether the orchestrator has vouched for the state since the service could last have missed one."""
        record = read_record(path, FORMAT)
        self._adopt(parse(FleetState, base64.b64decode(record["state"])) if record else FleetState())

    def mark_unconfirmed(self) -> None:
        self.confirmed = False
        self._next_fetch = 0.0
        self.changed.set()

    def offer(self, envelope: bytes, user: str | None = None) -> FleetState:
        """Gives what the envelope holds, newer or not."""
        state = self._codec.read(envelope, FleetState, user=user, recipient=POOL).message
        with self._changing:
            if state.number > self.fleet.state.number:
                self._adopt(state)
                log.info("fleet_state", number=state.number)
                try:
                    write_record(self._path, FORMAT, {"state": base64.b64encode(state.SerializeToString()).decode()})
                except OSError as error:
                    log.error("fleet_state_not_saved", reason=str(error))
            self.confirmed = self.confirmed or state.number == self.fleet.state.number
        return state

    def held(self, number: int) -> Fleet | None:
        """What `at_least` would give, if that needs no word with the orchestrator. It never waits."""
        fleet = self.fleet
        return None if self._is_behind(number) or fleet.state.number < max(number, 1) else fleet

    def at_least(self, number: int) -> Fleet:
        """Catches up first if it may be behind. Without the orchestrator, the state on disk serves if it can."""
        if self._is_behind(number):
            with self._fetching:
                if self._is_behind(number):
                    self._catch_up()
        fleet = self.fleet
        if fleet.state.number < max(number, 1):
            role = self._codec.credentials.identity.role
            raise Unavailable(
                f"This {role} has fleet state {fleet.state.number} and can't get {max(number, 1)} from the orchestrator"
            )
        return fleet

    def _is_behind(self, number: int) -> bool:
        return (not self.confirmed or self.fleet.state.number < number) and time.monotonic() >= self._next_fetch

    def _catch_up(self) -> None:
        try:
            self.offer(self._fetch())
        except FleetError as error:
            self._next_fetch = time.monotonic() + RETRY_SECONDS
            log.warning("fleet_state_not_fetched", reason=str(error))

    def _adopt(self, state: FleetState) -> None:
        self._codec.trust.revoked = frozenset(state.revoked)
        self._codec.trust.adopted = frozenset(state.adopted)
        self.fleet = Fleet(state)
        self.changed.set()
