"""What enrolment gives a node or a worker, kept in one folder with its credentials."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused
from muster_proto.messages import Enrolment
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.keys import PrivateKey
from muster_proto.runtime.storage import read_record, write_record

FORMAT: Final = 1
FLEET_FILE: Final = "fleet.json"


@dataclass(frozen=True)
class Membership:
    """All that enrolment gave a member: its credentials, and the fleet's keys and addresses."""

    credentials: Credentials
    broker: Broker
    pool_key: bytes
    orchestrator_key: bytes
    pool_secret: bytes = field(repr=False)
    """Empty for all but workers."""


def load_membership(folder: Path) -> Membership | None:
    record = read_record(folder / FLEET_FILE, FORMAT)
    if record is None:
        return None
    try:
        broker = Broker(tuple(record["brokers"]), record["virtual_host"])
        keys = [bytes.fromhex(record[name]) for name in ("pool_key", "orchestrator_key", "pool_secret")]
    except (KeyError, TypeError, ValueError):
        raise Refused(f"{folder / FLEET_FILE} is damaged. Remove it to enrol again.") from None
    return Membership(Credentials.load(folder), broker, *keys)


def save_enrolment(folder: Path, key: PrivateKey, enrolment: Enrolment) -> Membership:
    credentials = Credentials.save(folder, key, enrolment.certificate, enrolment.ca)
    broker = Broker(tuple(enrolment.brokers), enrolment.virtual_host)
    record = {
        "brokers": broker.addresses,
        "virtual_host": broker.virtual_host,
        "pool_key": enrolment.pool_key.hex(),
        "orchestrator_key": enrolment.orchestrator_key.hex(),
        "pool_secret": enrolment.pool_secret.hex(),
    }
    write_record(folder / FLEET_FILE, FORMAT, record)
    return Membership(credentials, broker, enrolment.pool_key, enrolment.orchestrator_key, enrolment.pool_secret)
