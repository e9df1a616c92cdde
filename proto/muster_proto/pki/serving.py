"""A TLS server's certificate and trusted CAs, which can be replaced while it listens."""

import ssl
from pathlib import Path

from muster_proto.pki.credentials import served_file


class ServerIdentity:
    """Has a listening context hand each new connection to a fresh one, since a context can never forget a CA."""

    def __init__(self, listening: ssl.SSLContext, folder: Path) -> None:
        self._folder = folder
        self._verify_mode = listening.verify_mode
        self.reload()
        listening.sni_callback = self._hand_over

    def reload(self) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.verify_mode = self._verify_mode
        context.load_verify_locations(self._folder / "ca.pem")
        context.load_cert_chain(served_file(self._folder), self._folder / "key.pem")
        self._context = context

    def _hand_over(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._context
