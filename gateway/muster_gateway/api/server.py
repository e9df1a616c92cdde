"""Serves an application over TLS, and tells it each client's certificate."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from muster_proto.errors import Refused
from muster_proto.pki.serving import ServerIdentity

CERTIFICATE: Final = "muster.client_certificate"
"""The key, in a request's scope, of the client's certificate in DER. TLS has shown that the client holds its key."""
IDLE_SECONDS: Final = 20
"""Longer than Puppet's agent keeps a connection, so that it never sends on one that is being closed."""
PUPPET_VERSION: Final = "7.0.0"
"""An agent picks its report format and its mounts by this."""


class _Protocol(H11Protocol):
    """uvicorn's HTTP protocol, made to pass on the client's certificate."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        inner = self.app
        certificate = transport.get_extra_info("ssl_object").getpeercert(binary_form=True)

        async def with_certificate(scope: Any, receive: Any, send: Any) -> None:
            await inner({**scope, CERTIFICATE: certificate}, receive, send)

        self.app = with_certificate


@contextmanager
def serving(app: ASGIApp, host: str, port: int, identity: Path) -> Iterator[Callable[[], None]]:
    """Gives a function that loads the certificate and the CAs in the folder `identity` again."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=host == "::")
    except OSError as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        headers=[("X-Puppet-Version", PUPPET_VERSION)],
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=10,
        ssl_certfile=identity / "certificate.pem",
        ssl_keyfile=identity / "key.pem",
        ssl_ca_certs=str(identity / "ca.pem"),
        # A node that enrols has no certificate yet.
        ssl_cert_reqs=ssl.CERT_OPTIONAL,
    )
    config.load()
    assert config.ssl is not None
    served = ServerIdentity(config.ssl, identity)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield served.reload
    finally:
        server.should_exit = True
        thread.join(15)
        listener.close()
