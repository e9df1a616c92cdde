"""Where the broker is, and how to log in to it with a certificate."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Final
from urllib.parse import urlsplit

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.credentials import ExternalCredentials
from pika.exceptions import AMQPError

from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.credentials import Credentials

AMQPS_PORT: Final = 5671
HEARTBEAT_SECONDS: Final = 30


@dataclass(frozen=True)
class Broker:
    """Where the broker is, and how to log in to it."""

    addresses: tuple[str, ...] = ("localhost:5671",)
    """`host:port` for each node of the cluster."""
    virtual_host: str = "muster"

    def __post_init__(self) -> None:
        if not self.addresses:
            raise Refused("The broker needs at least one address")
        for address in self.addresses:
            split_address(address)

    def parameters(self, credentials: Credentials) -> list[pika.ConnectionParameters]:
        """One for each address, shuffled so that clients spread over the cluster."""
        context = credentials.client_context()
        return [
            pika.ConnectionParameters(
                host,
                port,
                self.virtual_host,
                ExternalCredentials(),
                heartbeat=HEARTBEAT_SECONDS,
                ssl_options=pika.SSLOptions(context, host),
                stack_timeout=30,
                client_properties={"connection_name": credentials.identity.name},
            )
            for host, port in map(split_address, random.sample(self.addresses, len(self.addresses)))
        ]

    @contextmanager
    def channel(self, credentials: Credentials) -> Iterator[BlockingChannel]:
        """A connection for a short piece of administration, on the caller's thread."""
        try:
            connection = pika.BlockingConnection(self.parameters(credentials))
            try:
                yield connection.channel()
            finally:
                with suppress(AMQPError):
                    connection.close()
        except (AMQPError, AMQPConnectorException, OSError) as error:
            raise Unavailable(f"The broker at {', '.join(self.addresses)} failed: {error!r}") from error


def split_address(address: str, default_port: int = AMQPS_PORT) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and not parts.path:
            return parts.hostname, default_port if parts.port is None else parts.port
    raise Refused(f"{address!r} is not an address: write it as host:port")


def backoff(failures: int, longest: float = 30) -> float:
    """Seconds to wait, spread out so that a fleet doesn't come back all at once."""
    return random.uniform(0.2, 1) * min(longest, 0.5 * 2.0 ** min(failures, 10))
