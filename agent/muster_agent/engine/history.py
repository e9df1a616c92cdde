"""What the agent remembers of each resource, by which it tells drift from intended change and from flapping."""

import hashlib
import json
import os
from collections.abc import Container
from typing import NamedTuple

from muster_agent.engine.former_secrets import FormerSecrets
from muster_agent.errors import RunRefusedError
from muster_agent.machine.system import System
from muster_model.report import Cause

HISTORY_VERSION = 1
FLAPPING_RUNS = 3
"""A resource that has drifted in this many runs in a row is flapping."""


class Record(NamedTuple):
    fingerprint: str = ""
    """Of the desired state that the resource last reached."""
    streak: int = 0
    checked: int = 0
    """When a resource with a schedule last had its turn."""
    content: str = ""
    """The fingerprint of the checksum of the content that it was left with, if that was managed."""


def history_path(vardir: str) -> str:
    return os.path.join(vardir, "state.json")


class History:
    def __init__(self, vardir: str) -> None:
        self._path = history_path(vardir)
        self._key = os.urandom(16)
        self.records: dict[str, Record] = {}
        self.problem: str | None = None
        self.secret_places = FormerSecrets(vardir)
        self.frozen = False
        """Whether this run is only a repair between runs, which is not remembered."""
        try:
            self._load()
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            self.problem = f"{self._path} is damaged, so in this run every change counts as intended"
        self._stored = dict(self.records)

    def _load(self) -> None:
        with open(self._path, "rb") as file:
            stored = json.load(file)
        if stored["version"] > HISTORY_VERSION:
            raise RunRefusedError(f"{self._path} was written by a later release of muster")
        key = bytes.fromhex(stored["key"])[:16]
        rows = stored["resources"].items()
        self.records = {ref: Record(str(row[0]), int(row[1]), int(row[2]), *map(str, row[3:4])) for ref, row in rows}
        self._key = key

    def fingerprint(self, desired: str) -> str:
        """Keyed, so that equal secrets on two machines don't look alike."""
        return hashlib.blake2b(desired.encode(errors="surrogatepass"), key=self._key, digest_size=12).hexdigest()

    def cause(self, ref: str, fingerprint: str, repeats: bool) -> Cause:
        """Why a resource that needs a change needs it."""
        record = self.records.get(ref)
        if record is None or record.fingerprint != fingerprint:
            return "intended"
        return "flapping" if repeats or record.streak + 1 >= FLAPPING_RUNS else "drift"

    def was_edited(self, ref: str, checksum: str) -> bool:
        """Whether content with this checksum is not what the resource was left with."""
        record = self.records.get(ref)
        return record is not None and record.content not in ("", self.fingerprint(checksum))

    def settle(self, ref: str, fingerprint: str, checksum: str, changed: bool) -> None:
        """Notes that a resource is now as desired."""
        record = self.records.get(ref) or Record()
        streak = min(record.streak + 1, FLAPPING_RUNS) if changed and record.fingerprint == fingerprint else 0
        self.records[ref] = Record(fingerprint, streak, record.checked, checksum and self.fingerprint(checksum))

    def check(self, ref: str, now: float) -> None:
        self.records[ref] = self.records.get(ref, Record())._replace(checked=int(now))

    def forget_all_but(self, refs: Container[str]) -> None:
        self.records = {ref: record for ref, record in self.records.items() if ref in refs}

    def save(self, system: System) -> None:
        self.secret_places.save(system)
        if not self.frozen and (self.records != self._stored or self.problem):
            stored = {"version": HISTORY_VERSION, "key": self._key.hex(), "resources": self.records}
            system.write(self._path, json.dumps(stored, separators=(",", ":")), mode=0o600)
