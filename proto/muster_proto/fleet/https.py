"""Connections to the orchestrator's HTTPS routes, which are kept for the next call.

It uses the standard library's client, since an idle agent can't spare the memory for a larger one.
"""

import base64
import http.client
import socket
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Final, NamedTuple

import orjson
from cryptography import x509

from muster_proto.amqp.broker import split_address
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.identity import Role, identity_of

DEFAULT_PORT: Final = 8143
TIMEOUT_SECONDS: Final = 60
IDLE_SECONDS: Final = 4.0
"""The orchestrator closes a connection that has been idle for five."""
ENVELOPE_HEADER: Final = "X-Muster-Envelope"


class OrchestratorRefused(Refused):
    """An orchestrator's refusal, with the HTTP status that it gave."""

    def __init__(self, message: str, answered: int) -> None:
        super().__init__(message)
        self.answered = answered


class _Idle(NamedTuple):
    """A connection whose last answer was read to its end."""

    url: str
    connection: http.client.HTTPSConnection
    since: float


class ConnectionPool:
    """Calls the first of some orchestrators that answers. Safe to share among threads.

    A call may reach the orchestrator twice, if a kept connection turns out to be closed.
    """

    def __init__(self, urls: Sequence[str], new_context: Callable[[], ssl.SSLContext]) -> None:
        self._urls = urls
        self._new_context = new_context
        self._idle: list[_Idle] = []
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def call(self, route: str, body: bytes | None, envelope: bytes = b"") -> Iterator[http.client.HTTPResponse]:
        """A route with a body is a POST. `envelope` goes in a header, for a route whose body is a file's content."""
        trouble = "no address is set"
        for url in self._urls:
            answered = False
            try:
                with self._response(url, partial(_request, route=route, body=body, envelope=envelope)) as response:
                    if answered := response.status == 200:
                        yield response
                        return
                    trouble = f"{url} said: {_detail(response)}"
                    if response.status < 500 and response.status != 429:
                        raise OrchestratorRefused(f"The orchestrator at {trouble}", response.status)
            except (OSError, http.client.HTTPException) as error:
                trouble = f"{url}: {error}"
            if answered:
                break
        raise Unavailable(f"The orchestrator is not available ({trouble})")

    @contextmanager
    def _response(
        self, url: str, request: Callable[[http.client.HTTPSConnection], http.client.HTTPResponse]
    ) -> Iterator[http.client.HTTPResponse]:
        connection, response = self._take_idle(url), None
        try:
            if connection:
                with suppress(ConnectionError, ssl.SSLError):
                    response = request(connection)
            if connection is None or response is None:
                if connection:
                    connection.close()
                connection = _connect(url, self._new_context())
                response = request(connection)
            yield response
            # Left to itself, a connection that the server has closed would open again, with no check of the role.
            if response.isclosed() and not response.will_close:
                with self._lock:
                    self._idle.append(_Idle(url, connection, time.monotonic()))
                connection = None
        finally:
            if connection:
                connection.close()

    def _take_idle(self, url: str) -> http.client.HTTPSConnection | None:
        with self._lock:
            while self._idle and self._idle[0].since < time.monotonic() - IDLE_SECONDS:
                self._idle.pop(0).connection.close()
            for idle in reversed(self._idle):
                if idle.url == url:
                    self._idle.remove(idle)
                    return idle.connection
        return None


@contextmanager
def call(
    urls: Sequence[str], context: ssl.SSLContext, route: str, body: bytes | None
) -> Iterator[http.client.HTTPResponse]:
    """One call on a connection of its own."""
    with closing(ConnectionPool(urls, lambda: context)) as pool, pool.call(route, body) as response:
        yield response


def orchestrator_address(url: str) -> tuple[str, int]:
    if "://" in url and not url.startswith("https://"):
        raise Refused(f"The orchestrator's address must start with https://, and {url!r} does not")
    return split_address(url.removeprefix("https://").rstrip("/"), DEFAULT_PORT)


def _connect(url: str, context: ssl.SSLContext) -> http.client.HTTPSConnection:
    connection = http.client.HTTPSConnection(*orchestrator_address(url), timeout=TIMEOUT_SECONDS, context=context)
    try:
        connection.connect()
        if context.verify_mode != ssl.CERT_NONE:
            _check_is_orchestrator(connection.sock)
    except BaseException:
        connection.close()
        raise
    return connection


def _request(
    connection: http.client.HTTPSConnection, route: str, body: bytes | None, envelope: bytes
) -> http.client.HTTPResponse:
    headers = {"Content-Type": "application/x-protobuf"}
    if envelope:
        headers = {"Content-Type": "application/octet-stream", ENVELOPE_HEADER: base64.b64encode(envelope).decode()}
    connection.request("GET" if body is None else "POST", f"/fleet/v1/{route}", body, headers)
    return connection.getresponse()


def _close_all(idle: list[_Idle]) -> None:
    while idle:
        idle.pop().connection.close()


def _check_is_orchestrator(peer: socket.socket) -> None:
    """The broker and gateways have certificates from the same CA, and may share the orchestrator's host name."""
    assert isinstance(peer, ssl.SSLSocket)
    holder = identity_of(x509.load_der_x509_certificate(peer.getpeercert(binary_form=True) or b""))
    if holder.role is not Role.ORCHESTRATOR:
        raise ConnectionError(f"the certificate there is that of {holder.name}")


def _detail(response: http.client.HTTPResponse) -> str:
    try:
        return str(orjson.loads(response.read(2**16))["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.status} {response.reason}"
