"""Rotates and retires the fleet's keys, and says who still holds an old one."""

import time
from collections import Counter
from functools import partial
from typing import Annotated, Final

from pydantic import Field
from typing_extensions import TypedDict

from muster_orchestrator.rotation import steps
from muster_orchestrator.rotation.holders import Holder, find_holders
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust.keyring import KeyKind, KeyRing, Stage
from muster_orchestrator.usecases.access import Admin
from muster_orchestrator.usecases.broadcast import broadcast_state
from muster_orchestrator.usecases.requests import Body
from muster_proto.errors import Unavailable

SETTLE_SECONDS: Final = 60.0


class KeyChoice(Body):
    """Some of the fleet's keys."""

    keys: Annotated[list[KeyKind], Field(min_length=1, max_length=100)]
    force: bool = Field(False, description="Do not wait for nodes, gateways, or replicas that are off")

    def kinds(self) -> list[KeyKind]:
        return [kind for kind in KeyKind if kind in self.keys]


class KeyStatus(TypedDict):
    """One key. `holders` have yet to follow its last step, taken at `changed_at`, and `roles` counts them."""

    key: KeyKind
    stage: Stage
    changed_at: float | None
    holders: list[Holder]
    roles: dict[str, int]


class KeysStatus(TypedDict):
    """Each of the fleet's keys. `ca` has the certificates that are trusted now, in PEM."""

    keys: list[KeyStatus]
    ca: str


def keys_status(service: Orchestrator, _: Admin) -> KeysStatus:
    context = service.context
    context.keys.refresh()
    authority = context.authority
    statuses: list[KeyStatus] = []
    for kind, held in authority.ring.keys.items():
        holders = find_holders(context, authority.ring, kind)
        roles = Counter(holder.role for holder in holders)
        changed_at = held.changed / 1000 or None
        statuses.append(KeyStatus(key=kind, stage=held.stage, changed_at=changed_at, holders=holders, roles=roles))
    return {"keys": statuses, "ca": authority.ca.decode()}


def rotate(service: Orchestrator, caller: Admin, choice: KeyChoice) -> KeysStatus:
    def step(ring: KeyRing) -> KeyRing:
        staged = ring.stage(choice.kinds())
        return staged.hurry(choice.kinds()) if choice.force else staged

    service.context.keys.change(step, caller.name, "rotate keys by force" if choice.force else "rotate keys")
    broadcast_state(service)
    return keys_status(service, caller)


def retire(service: Orchestrator, caller: Admin, choice: KeyChoice) -> KeysStatus:
    service.context.keys.refresh()
    steps.retire(service.context, choice.kinds(), caller.name, force=choice.force, settle=partial(_settle, service))
    broadcast_state(service)
    return keys_status(service, caller)


def _settle(service: Orchestrator) -> None:
    """Reports that were sealed or signed with the old keys must be stored while those still open them."""
    began = time.monotonic()
    while not service.has_heard_until(began):
        if time.monotonic() > began + SETTLE_SECONDS:
            raise Unavailable("Reports are waiting in the broker, or it is away. Try again when they are stored.")
        time.sleep(0.1)
