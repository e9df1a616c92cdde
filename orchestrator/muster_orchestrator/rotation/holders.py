"""Finds who has yet to follow the last step of a key's rotation."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Final

from sqlalchemy import Connection

from muster_orchestrator.bootstrap import OWN_NAME
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.workers import present_workers
from muster_orchestrator.store.database import counter
from muster_orchestrator.store.dead_letters import has_failed_letters
from muster_orchestrator.store.key_holders import instances_holding, nodes_behind, services_behind
from muster_orchestrator.store.replicas import known_replicas, present_replicas
from muster_orchestrator.trust.keyring import Generations, KeyKind, KeyRing, Stage
from muster_proto.errors import Unavailable
from muster_proto.pki.certificates import pem
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key

RESEALED: Final = "resealed"
"""The counter that holds the revision of the storage key's last switch after which no old value was left."""
DATABASE: Final = "the database"


@dataclass(frozen=True)
class Holder:
    """Something that a rotation waits for. No force leaves an `essential` one behind."""

    name: str
    role: str
    essential: bool = False


def find_holders(context: AppContext, ring: KeyRing, kind: KeyKind) -> list[Holder]:
    """While a key is staged, those who must have it before the switch. After that, those who have the old one."""
    held = ring.keys[kind]
    if held.stage is Stage.STEADY and not (kind is KeyKind.CA and held.changed):
        return []
    with context.database.read() as connection:
        holders = [*_replicas(connection, held), *_others(connection, kind, held)]
    if kind is KeyKind.CA and held.stage is not Stage.STEADY:
        holders += _brokers(context, held)
    return [holder for holder in holders if holder.essential or not held.hurried]


def _replicas(connection: Connection, held: Generations) -> Iterator[Holder]:
    """One that is off gets the keys when it starts, but only until the storage key that it has is retired."""
    present = {row["name"] for row in present_replicas(connection)}
    for row in known_replicas(connection):
        if row["revision"] < held.changed and (row["name"] in present or held.stage is Stage.SWITCHED):
            yield Holder(row["name"], Role.ORCHESTRATOR, row["name"] in present)


def _others(connection: Connection, kind: KeyKind, held: Generations) -> Iterator[Holder]:
    is_staged = held.stage is Stage.STAGED
    if kind is KeyKind.STORAGE:
        if not is_staged and counter(connection, RESEALED) != held.changed:
            yield Holder(DATABASE, "database", essential=True)
        return
    if kind is not KeyKind.ORCHESTRATOR or not is_staged:
        following = instances_holding(connection, held.changed)
        behind = {row["name"] for row in present_workers(connection) if (row["name"], row["id"]) not in following}
        yield from (Holder(name, Role.WORKER, essential=True) for name in sorted(behind))
    if kind is KeyKind.CA or not is_staged:
        yield from (Holder(name, Role.GATEWAY) for name in services_behind(connection, Role.GATEWAY, held.changed))
        # A node that has ever asked for keys catches up whenever it wakes. The others would be cut off by the switch.
        revision, with_puppets = (0, False) if is_staged else (held.changed, kind is KeyKind.CA)
        yield from (Holder(name, Role.NODE) for name in nodes_behind(connection, revision, with_puppets=with_puppets))
    if held.stage is Stage.STEADY:
        yield from (Holder(name, Role.BROKER) for name in services_behind(connection, Role.BROKER, held.changed))
    if held.stage is Stage.SWITCHED and has_failed_letters(connection):
        yield Holder("dead letters", "database")


def _brokers(context: AppContext, held: Generations) -> Iterator[Holder]:
    """RabbitMQ reads its files again in its own time, so each address is tried as after the next step."""
    key, signer = make_key(), held.staged or held.current
    trusted = b"".join(each.certificates for each in held.accepted) if held.staged else signer.certificates
    certificate = signer.issuer().issue(key.public_key(), Role.ORCHESTRATOR, OWN_NAME, lifetime=timedelta(hours=1))
    with tempfile.TemporaryDirectory(prefix=".probe-", dir=context.settings.state_dir) as folder:
        credentials = Credentials.save(Path(folder), key, pem(certificate), trusted)
        for address in context.settings.broker.addresses:
            try:
                with replace(context.settings.broker, addresses=(address,)).channel(credentials):
                    pass
            except Unavailable:
                yield Holder(address, Role.BROKER, essential=True)
