"""What enrolment gives a node or a worker, kept in one folder with its credentials."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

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

    @property
    def queue(self) -> str:
        """The name of a node's own queue."""
        return node_queue(self.credentials.identity.name, self.queue_secret)


def load_membership(folder: Path) -> Membership | None:
    record = read_record(folder / FLEET_FILE, FORMAT)
    if record is None:
        return None
    try:
        broker = Broker(tuple(record["brokers"]), record["virtual_host"])
        pool_key, orchestrator_key, pool_secret = (bytes.fromhex(record[name]) for name in KEYS)
    except (KeyError, TypeError, ValueError):
        raise Refused(f"{folder / FLEET_FILE} is damaged. Remove it to enrol again.") from None
    queue_secret = record.get("queue_secret", "")
    return Membership(Credentials.load(folder), broker, pool_key, orchestrator_key, pool_secret, queue_secret)


def save_enrolment(folder: Path, key: PrivateKey, enrolment: Enrolment) -> Membership:
    credentials = Credentials.save(folder, key, enrolment.certificate, enrolment.ca)
    broker = Broker(tuple(enrolment.brokers), enrolment.virtual_host)
    record = {
        "brokers": broker.addresses,
        "virtual_host": broker.virtual_host,
        "pool_key": enrolment.pool_key.hex(),
        "orchestrator_key": enrolment.orchestrator_key.hex(),
        "pool_secret": enrolment.pool_secret.hex(),
        "queue_secret": enrolment.queue_secret,
    }
    write_record(folder / FLEET_FILE, FORMAT, record)
    keys = (enrolment.pool_key, enrolment.orchestrator_key, enrolment.pool_secret)
    return Membership(credentials, broker, *keys, enrolment.queue_secret)
