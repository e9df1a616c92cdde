"""Vault's HTTP API, as far as logging in and reading a secret need it."""

import http.client
import json
import ssl
import time
from dataclasses import dataclass
from typing import Any, Final
from urllib.parse import quote, urljoin, urlsplit

from muster_language import PuppetError

TIMEOUT_SECONDS: Final = 30
LARGEST_ANSWER: Final = 4 * 2**20
NOT_YET_REPLICATED: Final = 412
PAUSES: Final = (0.25, 0.5, 1.0, 2.0)
"""The seconds between tries, while a replica has not caught up with the login."""
REDIRECTS: Final = (307, 308)


@dataclass(frozen=True)
class VaultClient:
    """One Vault server. No proxy is used."""

    address: str
    ca_files: tuple[str, ...] = ()
    trusts_system: bool = True
    certificate: tuple[str, str | None] | None = None
    """The files of the client's certificate and key."""
    follows_standby: bool = False
    """Whether to follow a standby's one redirect to the active server, which then sees the token too."""

    def login(self, path: str, body: dict[str, str], namespace: str | None) -> str:
        answer = self.ask(path, namespace=namespace, body=body)
        try:
            return usable_token(answer["auth"]["client_token"])
        except (LookupError, TypeError):
            raise PuppetError(f"Vault's answer for {path} holds no token") from None

    def ask(self, path: str, *, namespace: str | None, token: str | None = None, body: object = None) -> Any:
        """A GET, or with `body` a POST. The path is below the address, and may end in a query such as `?version=2`."""
        named = {"X-Vault-Request": "true", "X-Vault-Token": token, "X-Vault-Namespace": namespace}
        headers = {name: value for name, value in named.items() if value}
        url = f"{self.address.rstrip('/')}/{quote(path.lstrip('/'), safe='/?=&%:@+,')}"
        response, content = self._request(url, headers, body)
        if self.follows_standby and response.status in REDIRECTS:
            url = _redirected(url, response.getheader("Location", ""))
            response, content = self._request(url, headers, body)
        for pause in PAUSES:
            if response.status != NOT_YET_REPLICATED:
                break
            time.sleep(pause)
            response, content = self._request(url, headers, body)
        document = _parsed(content)
        if response.status != 200:
            raise PuppetError(f"Vault answered {response.status} for {path}{_complaints(document)}")
        if document is None:
            raise PuppetError(f"Vault's answer for {path} is not JSON of at most 4 MiB")
        return document

    def _request(self, url: str, headers: dict[str, str], body: object) -> tuple[http.client.HTTPResponse, bytes]:
        try:
            parts = urlsplit(url)
            target = f"{parts.path}?{parts.query}" if parts.query else parts.path
            connection = self._connect(parts.scheme, parts.hostname, parts.port)
            try:
                if body is None:
                    connection.request("GET", target, headers=headers)
                else:
                    connection.request("POST", target, json.dumps(body), headers | {"Content-Type": "application/json"})
                response = connection.getresponse()
                return response, response.read(LARGEST_ANSWER)
            finally:
                connection.close()
        except (OSError, http.client.HTTPException, ValueError) as error:
            # The others may quote a header.
            cause = error if isinstance(error, OSError) else type(error).__name__
            raise PuppetError(f"Cannot reach Vault at {self.address}: {cause}") from None

    def _connect(self, scheme: str, host: str | None, port: int | None) -> http.client.HTTPConnection:
        if scheme not in ("http", "https") or not host:
            raise PuppetError("Vault's address must be an https: or http: URL")
        if scheme == "http":
            return http.client.HTTPConnection(host, port, timeout=TIMEOUT_SECONDS)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # A fleet's CA is seldom a root if it was imported from Puppet.
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.trusts_system:
            tls.load_default_certs()
        for file in self.ca_files:
            tls.load_verify_locations(file)
        if self.certificate:
            tls.load_cert_chain(*self.certificate)
        return http.client.HTTPSConnection(host, port, timeout=TIMEOUT_SECONDS, context=tls)


def usable_token(token: object) -> str:
    if not (isinstance(token, str) and token and token.isascii() and token.isprintable()):
        raise PuppetError("There is no usable Vault token")
    return token


def read_token(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return usable_token(file.read(4096).strip())
    except OSError as error:
        raise PuppetError(f"Cannot read the Vault token in {path}: {error.strerror}") from None


def _redirected(url: str, location: str) -> str:
    target = urljoin(url, location)
    if url.startswith("https:") and not target.startswith("https:"):
        raise PuppetError("Vault redirects to a URL that is less secure")
    return target


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _complaints(document: Any) -> str:
    errors = document.get("errors") if isinstance(document, dict) else None
    return f": {'; '.join(map(str, errors))[:500]}" if errors and isinstance(errors, list) else ""
