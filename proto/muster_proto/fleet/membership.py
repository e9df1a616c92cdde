"""What enrolment gives a node or a worker, kept in one folder with its credentials."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from muster_proto.amqp.broker import Broker
from muster_proto.amqp.topology import node_queue
from muster_proto.errors import Refused
from muster_proto.messages import Enrolment
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.keys import PrivateKey
from muster_proto.runtime.storage import read_record, write_record

FORMAT: Final = 1
FLEET_FILE: Final = "fleet.json"
KEYS: Final = ("pool_key", "orchestrator_key", "pool_secret")


@dataclass(frozen=True)
class Membership:
    """All that enrolment gave a member: its credentials, and the fleet's keys and addresses."""

    credentials: Credentials
    broker: Broker
    pool_key: bytes
    orchestrator_key: bytes
    pool_secret: bytes = field(repr=False)
    """Empty for all but workers."""
    queue_secret: str = field(default="", repr=False)
    other_pool_secrets: tuple[bytes, ...] = field(default=(), repr=False)
    keys_revision: int = 0
    fleet: str = ""
    """What tells its fleet from others: the digest of the orchestrator's key at the time when it joined."""

    @property
    def queue(self) -> str:
        """The name of a node's own queue."""
        return node_queue(self.credentials.identity.name, self.queue_secret)


def load_membership(folder: Path) -> Membership | None:
    record = read_record(folder / FLEET_FILE, FORMAT)
    return None if record is None else _membership(folder, record)


def _membership(folder: Path, record: dict[str, Any]) -> Membership:
    try:
        broker = Broker(tuple(record["brokers"]), record["virtual_host"])
        pool_key, orchestrator_key, pool_secret = (bytes.fromhex(record[name]) for name in KEYS)
        others = tuple(map(bytes.fromhex, record.get("other_pool_secrets", ())))
    except (KeyError, TypeError, ValueError):
        raise Refused(f"{folder / FLEET_FILE} is damaged. Remove it to enrol again.") from None
    return Membership(
        Credentials.load(folder),
        broker,
        pool_key,
        orchestrator_key,
        pool_secret,
        queue_secret=record.get("queue_secret", ""),
        other_pool_secrets=others,
        keys_revision=record.get("keys_revision", 0),
        fleet=record.get("fleet") or hashlib.sha256(orchestrator_key).hexdigest(),
    )


def save_enrolment(folder: Path, key: PrivateKey, enrolment: Enrolment, fleet: str = "") -> Membership:
    """`fleet` is that of the membership which it replaces."""
    Credentials.save(folder, key, enrolment.certificate, enrolment.ca, enrolment.served_certificate)
    broker = Broker(tuple(enrolment.brokers), enrolment.virtual_host)
    record = {
        "brokers": broker.addresses,
        "virtual_host": broker.virtual_host,
        "pool_key": enrolment.pool_key.hex(),
        "orchestrator_key": enrolment.orchestrator_key.hex(),
        "pool_secret": enrolment.pool_secret.hex(),
        "queue_secret": enrolment.queue_secret,
        "other_pool_secrets": [secret.hex() for secret in enrolment.other_pool_secrets],
        "keys_revision": enrolment.keys_revision,
        "fleet": fleet,
    }
    write_record(folder / FLEET_FILE, FORMAT, record)
    return _membership(folder, record)
