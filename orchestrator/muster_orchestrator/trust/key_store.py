"""One replica's copy of the fleet's keys, kept in step with the others' through the database.

The database holds only the revision that is current. Each replica offers a public key there, whose private half never
leaves its memory. The replica that changes the ring writes its own file, and then commits the revision together with a
parcel for each offer. Offers and parcels are signed with a storage key. So the database alone gives nobody the keys,
and neither does a later copy of it to someone who has stolen the old ones.
"""

import hmac
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

import msgspec
from sqlalchemy import Connection

from muster_orchestrator.fleet_state import KEYS_REVISION, note_change, queue_node_states
from muster_orchestrator.inventory.nodes import active_nodes
from muster_orchestrator.store import replicas
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database, StaleKeys, counter, lock, set_counter
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.authority import SECRETS_FILE, Authority
from muster_orchestrator.trust.keyring import KeyKind, KeyRing
from muster_proto.errors import Refused
from muster_proto.wire.sealing import SealKey, derive

HEARTBEAT_SECONDS: Final = 5.0
UNCONFIRMED_SECONDS: Final = replicas.SILENT_SECONDS / 3
"""After this long it writes nothing before it has looked at the revision, since its storage key may be retired."""
CATCH_UP_SECONDS: Final = 30.0
KEY_BYTES: Final = 32


class KeyStore:
    """The keys as this replica has them now. Any thread may call it."""

    def __init__(self, folder: Path, database: Database, authority: Authority) -> None:
        self.name = f"{socket.gethostname()}:{folder}"
        self.cipher = ColumnCipher(authority.ring.digest_key.secret)
        self._folder = folder
        self._database = database
        self._offered = SealKey()
        self._lock = threading.RLock()
        self._confirmed_at = time.monotonic()
        self._announced = (0, "")
        self._next_heartbeat = 0.0
        self._use(authority)
        database.before_writing = self._confirm_if_due

    def catch_up(self) -> None:
        """For a start. It waits for the keys as long as another replica is there to hand them over."""
        self.authority.write_copies(self._folder)
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while True:
            try:
                return self.refresh()
            except StaleKeys:
                with self._database.read() as connection:
                    others = [row for row in replicas.present_replicas(connection) if row["name"] != self.name]
                if not others or time.monotonic() > deadline:
                    raise
            self.announce(self.authority.ring.revision, "")
            time.sleep(0.2)

    def refresh(self) -> None:
        """Takes up the current keys, or raises `StaleKeys`."""
        began = time.monotonic()
        with self._database.read() as connection:
            is_current = counter(connection, KEYS_REVISION) == self.authority.ring.revision
        if not is_current:
            self._step(lambda _, ring: ring)
        self._confirmed_at = began

    def change(self, step: Callable[[KeyRing], KeyRing], actor: str, action: str) -> None:
        def audited(connection: Connection, ring: KeyRing) -> KeyRing:
            new = step(ring)
            if changed := [kind for kind in KeyKind if new.keys[kind] != ring.keys[kind]]:
                audit.record(connection, actor, action, ", ".join(changed), revision=new.revision)
            return new

        self._step(audited)

    def announce(self, revision: int, serial: str) -> None:
        """Says that this replica is present and what it works with, and serves those that have come back behind."""
        if (revision, serial) == self._announced and time.monotonic() < self._next_heartbeat:
            return
        with self._database.write(unchecked=True) as connection:
            lock(connection, "keys")
            offer = _signed(self.authority.storage_secret, "offer", self._offered.public)
            replicas.note_replica(connection, self.name, revision, serial, offer)
            if counter(connection, KEYS_REVISION) == self.authority.ring.revision:
                self._hand_over(connection, self.authority.ring)
        self._announced, self._next_heartbeat = (revision, serial), time.monotonic() + HEARTBEAT_SECONDS

    def _step(self, step: Callable[[Connection, KeyRing], KeyRing]) -> None:
        with self._lock:
            with self._database.write(unchecked=True) as connection:
                lock(connection, "keys")
                stored, published = Authority.load(self._folder) or self.authority, counter(connection, KEYS_REVISION)
                ring = stored.ring if stored.ring.revision >= published else self._received(connection, published)
                authority = Authority(step(connection, ring))
                if authority.ring != stored.ring:
                    # Before the commit. If that never comes, the next step finds the file ahead, and publishes it.
                    authority.save(self._folder)
                if authority.ring.revision != published:
                    self._publish(connection, authority.ring, published)
            self._use(authority)

    def _use(self, authority: Authority) -> None:
        self.cipher.use(*authority.ring.secrets_of(KeyKind.STORAGE))
        self.authority = authority

    def _confirm_if_due(self) -> None:
        if time.monotonic() > self._confirmed_at + UNCONFIRMED_SECONDS:
            self.refresh()

    def _publish(self, connection: Connection, ring: KeyRing, published: int) -> None:
        set_counter(connection, KEYS_REVISION, ring.revision)
        self._hand_over(connection, ring)
        note_change(connection)
        if any(held.changed > published for kind, held in ring.keys.items() if kind is not KeyKind.STORAGE):
            queue_node_states(connection, active_nodes(connection))

    def _hand_over(self, connection: Connection, ring: KeyRing) -> None:
        behind = [row for row in replicas.present_replicas(connection) if row["revision"] < ring.revision]
        for row in behind:
            for secret in ring.secrets_of(KeyKind.STORAGE):
                if offered := _verified(secret, "offer", row["offer"]):
                    sender = SealKey()
                    sealed = sender.public + sender.seal(offered, msgspec.json.encode(ring), b"keys")
                    replicas.leave_parcel(connection, row["name"], _signed(secret, "parcel", sealed))

    def _received(self, connection: Connection, revision: int) -> KeyRing:
        parcel = replicas.find_parcel(connection, self.name) or ""
        for secret in self.authority.ring.secrets_of(KeyKind.STORAGE):
            if (sealed := _verified(secret, "parcel", parcel)) and (ring := self._opened(sealed, revision)):
                return ring
        raise StaleKeys(
            f"The fleet's keys were rotated, and {self._folder} has older ones. Start a replica that has the new ones, "
            f"or copy {SECRETS_FILE} from it."
        )

    def _opened(self, sealed: bytes, revision: int) -> KeyRing | None:
        """None for a parcel of an earlier revision, or for an earlier process's offer."""
        try:
            content = self._offered.unseal(sealed[:KEY_BYTES], sealed[KEY_BYTES:], b"keys")
        except Refused:
            return None
        ring = msgspec.json.decode(content, type=KeyRing)
        return ring if ring.revision == revision else None


def _signed(secret: bytes, purpose: str, content: bytes) -> str:
    return (hmac.digest(derive(secret, purpose), content, "sha256") + content).hex()


def _verified(secret: bytes, purpose: str, signed: str) -> bytes | None:
    content = bytes.fromhex(signed)[KEY_BYTES:]
    return content if hmac.compare_digest(_signed(secret, purpose, content), signed) else None
