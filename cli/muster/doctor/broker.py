"""Checks each node of the broker: that it is there, that it is the fleet's, and that it lets this host in."""

import logging
import socket
import ssl
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from muster.doctor.findings import Finding
from muster.doctor.trust import check_expiry
from muster_proto.amqp.broker import Broker, split_address
from muster_proto.errors import Unavailable
from muster_proto.pki.credentials import Credentials

TIMEOUT_SECONDS: Final = 10


def check_broker(broker: Broker, credentials: Credentials) -> Iterator[Finding]:
    logging.getLogger("pika").setLevel(logging.CRITICAL)
    for address in broker.addresses:
        yield _check_node(replace(broker, addresses=(address,)), credentials)


def _check_node(broker: Broker, credentials: Credentials) -> Finding:
    (address,) = broker.addresses
    host, port = split_address(address)
    try:
        with (
            socket.create_connection((host, port), TIMEOUT_SECONDS) as plain,
            credentials.client_context().wrap_socket(plain, server_hostname=host) as secure,
        ):
            expires = ssl.cert_time_to_seconds(str((secure.getpeercert() or {})["notAfter"]))
        with broker.channel(credentials):
            pass
    except ssl.SSLCertVerificationError as error:
        trouble = f"has a certificate that won't do ({error.verify_message}). It needs one from the fleet's CA."
    except ssl.SSLError as error:
        trouble = f"does not complete a TLS handshake ({error.reason})"
    except (OSError, UnicodeError) as error:
        trouble = f"can't be reached: {error}"
    except Unavailable as error:
        trouble = (
            f"does not let {credentials.identity.name} into {broker.virtual_host} ({error.__cause__!r}). "
            "It needs the EXTERNAL mechanism, and a user that the orchestrator has made and not revoked."
        )
    else:
        return check_expiry("broker", f"Logged in at {address}, whose certificate", expires)
    return Finding("broker", "failed", f"{address} {trouble}")
