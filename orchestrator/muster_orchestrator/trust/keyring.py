"""The fleet's four keys, and the steps by which each is replaced. It does no I/O.

A new key is first staged: whoever checks or opens things learns it, and nobody uses it yet. The switch puts it to use,
and keeps the former key for what is still under way. Retiring forgets the former key. Each step gives the ring a higher
revision, so one number says what a member holds.
"""

import secrets
import time
from collections.abc import Callable, Iterable
from enum import StrEnum

from cryptography import x509
from msgspec import Struct
from msgspec.structs import replace

from muster_proto.pki.certificates import Issuer, pem
from muster_proto.pki.keys import key_pem, load_key
from muster_proto.wire.sealing import make_secret


class KeyKind(StrEnum):
    """One of the keys that can be rotated."""

    CA = "ca"
    ORCHESTRATOR = "orchestrator"
    STORAGE = "storage"
    POOL = "pool"


class Stage(StrEnum):
    """How far a key's rotation has got."""

    STEADY = "steady"
    STAGED = "staged"
    SWITCHED = "switched"


class Key(Struct, frozen=True):
    """A secret, or a CA's private key in PEM."""

    secret: bytes
    certificates: bytes = b""
    """A CA's own in PEM, then any above it."""
    vouchers: bytes = b""
    """In PEM, the certificates by which each earlier CA vouches for the next, the newest first."""

    def __repr__(self) -> str:
        return "Key(...)"

    @classmethod
    def of(cls, issuer: Issuer, vouchers: bytes = b"") -> "Key":
        return cls(key_pem(issuer.key), pem(issuer.certificate) + issuer.above, vouchers)

    def issuer(self) -> Issuer:
        own, *above = x509.load_pem_x509_certificates(self.certificates)
        return Issuer(load_key(self.secret), own, b"".join(map(pem, above)))


class Generations(Struct, frozen=True):
    """The key of one kind that is in use, with its successor or its predecessors."""

    current: Key
    staged: Key | None = None
    former: tuple[Key, ...] = ()
    changed: int = 0
    """The revision of its last step."""
    hurried: bool = False
    """Its switch is not to wait for nodes and gateways."""

    @property
    def stage(self) -> Stage:
        if self.staged:
            return Stage.STAGED
        return Stage.SWITCHED if self.former else Stage.STEADY

    @property
    def accepted(self) -> tuple[Key, ...]:
        """The current one first."""
        return (self.current, *([self.staged] if self.staged else []), *self.former)


class KeyRing(Struct, frozen=True):
    """Every secret of a fleet. Its steps give a new ring, or the same one if there is nothing to do."""

    keys: dict[KeyKind, Generations]
    digest_key: Key
    """The fleet's first storage key. Stored digests name rows, so it stays, though only for those."""
    revision: int = 0
    retired_cas: bytes = b""
    """In PEM. A member that has slept through a rotation shows a certificate from one of them."""

    @classmethod
    def first(cls, ca: Key, pool: bytes, seal: bytes, storage: bytes) -> "KeyRing":
        keys = {KeyKind.CA: ca, KeyKind.ORCHESTRATOR: Key(seal), KeyKind.STORAGE: Key(storage), KeyKind.POOL: Key(pool)}
        return cls({kind: Generations(key) for kind, key in keys.items()}, Key(storage))

    def secrets_of(self, kind: KeyKind) -> list[bytes]:
        """All that are accepted, the current one first."""
        return [key.secret for key in self.keys[kind].accepted]

    def at(self, stage: Stage, kinds: Iterable[KeyKind] = KeyKind) -> list[KeyKind]:
        return [kind for kind in kinds if self.keys[kind].stage is stage]

    def stage(self, kinds: Iterable[KeyKind]) -> "KeyRing":
        """A rotation that is under way is left to go on."""
        return self._step(self.at(Stage.STEADY, kinds), lambda held: replace(held, staged=_successor(held.current)))

    def hurry(self, kinds: Iterable[KeyKind]) -> "KeyRing":
        hurried = {kind: replace(self.keys[kind], hurried=True) for kind in self.at(Stage.STAGED, kinds)}
        return replace(self, keys=self.keys | hurried, revision=self._next_revision()) if hurried else self

    def switch(self, kinds: Iterable[KeyKind]) -> "KeyRing":
        def switched(held: Generations) -> Generations:
            assert held.staged
            return Generations(held.staged, former=(held.current, *held.former))

        return self._step(self.at(Stage.STAGED, kinds), switched)

    def retire(self, kinds: Iterable[KeyKind]) -> "KeyRing":
        retiring = self.at(Stage.SWITCHED, kinds)
        ring = self._step(retiring, lambda held: Generations(held.current))
        if KeyKind.CA not in retiring:
            return ring
        retired = b"".join(key.certificates for key in self.keys[KeyKind.CA].former)
        return replace(ring, retired_cas=retired + self.retired_cas)

    def replace_at_once(self, kind: KeyKind) -> "KeyRing":
        return self._step([kind], lambda held: Generations(_successor(held.current)))

    def able_to_open(self, other: "KeyRing") -> "KeyRing":
        """With the storage keys of another ring of the same fleet, as former ones."""
        own = self.keys[KeyKind.STORAGE].accepted
        lacking = [key for key in other.keys[KeyKind.STORAGE].accepted if key not in own]
        kinds = [KeyKind.STORAGE] if lacking else []
        return self._step(kinds, lambda held: replace(held, former=(*held.former, *lacking)))

    def _step(self, kinds: Iterable[KeyKind], step: Callable[[Generations], Generations]) -> "KeyRing":
        revision = self._next_revision()
        changed = {kind: replace(step(self.keys[kind]), changed=revision) for kind in kinds}
        return replace(self, keys=self.keys | changed, revision=revision) if changed else self

    def _next_revision(self) -> int:
        """By the clock, so that a restored backup, or a step that was never committed, repeats no number."""
        return max(self.revision + 1, int(time.time() * 1000))


def _successor(key: Key) -> Key:
    if not key.certificates:
        return Key(make_secret())
    # TLS finds an issuer by its name, so each CA needs one of its own.
    issuer = Issuer.create(f"muster CA {secrets.token_hex(4)}")
    return Key.of(issuer, pem(key.issuer().vouch_for(issuer.certificate)) + key.vouchers)
