"""Gives many nodes at once what enrolment gives one: a certificate, rows in the database, and a place on the broker."""

import time

from cryptography.hazmat.primitives.serialization import Encoding
from sqlalchemy import insert

from muster_orchestrator.context import AppContext
from muster_orchestrator.store.tables import broker_users, certificates, nodes
from muster_orchestrator.trust.authority import certificate_row
from muster_proto.amqp import topology
from muster_proto.fleet.membership import Membership
from muster_proto.pki.certificates import pem
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role, identity_of
from muster_proto.pki.keys import key_pem, make_key


def admit_all(context: AppContext, names: list[str], *, on_broker: bool) -> list[Membership]:
    """Unless they are `on_broker` already, the orchestrator then makes their users and queues."""
    authority, now = context.authority, time.time()
    given, members, rows = authority.enrolment(b"", Role.NODE, context.settings.broker), [], []
    for name in names:
        key, folder = make_key(), context.settings.state_dir.with_name("agents") / name
        certificate = authority.issuer.issue(key.public_key(), Role.NODE, name)
        folder.mkdir(parents=True)
        (folder / "key.pem").write_bytes(key_pem(key))
        (folder / "certificate.pem").write_bytes(pem(certificate))
        (folder / "ca.pem").symlink_to(context.ca_file)
        der = certificate.public_bytes(Encoding.DER)
        credentials = Credentials(folder, key, der, authority.ca, identity_of(certificate))
        members.append(Membership(credentials, context.settings.broker, given.pool_key, given.orchestrator_key, b""))
        rows.append(certificate_row(certificate))
    node, user = {"extensions": {}, "enrolled_at": now, "seen_at": now}, {"role": "node", "wanted": True}
    with context.database.write() as connection:
        connection.execute(insert(certificates), rows)
        connection.execute(insert(nodes), [{"name": name, **node} for name in names])
        connection.execute(insert(broker_users), [{"name": name, "settled": on_broker, **user} for name in names])
    return members


def definitions(virtual_host: str, names: list[str]) -> dict[str, list[dict]]:
    """For RabbitMQ's import, which is quicker than three calls for each node."""
    queue = {"vhost": virtual_host, "durable": True, "auto_delete": False, "arguments": topology.NODE_QUEUE_ARGUMENTS}
    binding = {"vhost": virtual_host, "source": topology.INBOX_EXCHANGE, "destination_type": "queue", "arguments": {}}
    return {
        "users": [{"name": name, "password_hash": "", "tags": ""} for name in names],
        "permissions": [
            {"user": name, "vhost": virtual_host, **topology.permissions(Role.NODE, name)._asdict()} for name in names
        ],
        "queues": [{"name": topology.node_queue(name), **queue} for name in names],
        "bindings": [{"destination": topology.node_queue(name), "routing_key": name, **binding} for name in names],
    }
