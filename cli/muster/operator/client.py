"""The orchestrator's HTTP API, as the command line calls it."""

import os
import ssl
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote

import httpx

from muster.errors import CommandError
from muster.operator.sign_ins import saved_token
from muster_model.states import JobState, PlanState
from muster_proto.errors import Refused
from muster_proto.runtime.settings import load_settings

DEFAULT_FILES: Final = ("~/.config/muster/operator.toml", "/etc/muster/operator.toml")
PAGE: Final = 1000
TIMEOUT_SECONDS: Final = 600.0
Record = dict[str, Any]


@dataclass(frozen=True)
class ClientSettings:
    """An operator.toml: where the orchestrator is, and the token for it."""

    url: str
    token: str = field(default="", repr=False)
    """Without it, the one that `muster login` got is used."""
    ca: str = ""
    """In PEM. Without it, the system's CAs are trusted."""
    modulepath: tuple[Path, ...] = ()
    processes_file: Path | None = None
    spare_urls: tuple[str, ...] = ()
    """The other replicas, which are tried in turn when one is away."""


class Unreachable(CommandError):
    """The orchestrator can't answer now, and may later."""


class _NotSent(Unreachable):
    """No connection was made, so the request had no effect."""


class Denied(CommandError):
    """The token may not do this."""


class Unrecognised(CommandError):
    """The token is unknown, revoked or expired."""


def read_settings(path: Path | None) -> ClientSettings:
    """With no path, it takes the first of the usual files, or the MUSTER_URL and MUSTER_TOKEN variables."""
    usual = (Path(name).expanduser() for name in DEFAULT_FILES)
    path = path or next(filter(os.path.exists, usual), None)
    if path is None and "MUSTER_URL" not in os.environ:
        raise CommandError("No fleet is chosen. Set MUSTER_CONFIG to its operator.toml, or give --config.")
    try:
        return load_settings(ClientSettings, path)
    except Refused as error:
        raise CommandError(str(error)) from None


def path_segment(name: str) -> str:
    """A name as one part of a URL's path."""
    if name in ("", ".", "..") or "/" in name:
        raise CommandError(f"{name!r} is not a valid name")
    return quote(name, safe="", errors="replace")


class Client:
    """A session with the orchestrator's API. A refusal raises `CommandError`, and an outage `Unreachable`."""

    def __init__(self, config: ClientSettings, signed_in: str = "") -> None:
        """`signed_in` is a token for settings that have none."""
        self.config, token = config, (config.token or signed_in).strip()
        self._urls = deque((config.url, *config.spare_urls))
        try:
            secure = any(httpx.URL(url).scheme == "https" for url in self._urls)
            # Loading the system's CAs takes longer than most calls do.
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if secure:
                tls = ssl.create_default_context(cadata=config.ca or None)
            self._http = httpx.Client(
                headers={"Authorization": f"Bearer {token}"} if token else None,
                verify=tls,
                timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=10),
                trust_env=secure,
            )
        except (ssl.SSLError, httpx.InvalidURL, ValueError) as error:
            raise CommandError(
                f"The url, token or ca of the operator's settings is malformed: {type(error).__name__}"
            ) from None

    @classmethod
    def from_file(cls, path: Path | None) -> "Client":
        config = read_settings(path)
        signed_in = "" if config.token else saved_token(config.url)
        if not (config.token or signed_in):
            raise CommandError("The setting token is needed, or a sign-in: run `muster login`, or set MUSTER_TOKEN")
        return cls(config, signed_in)

    @property
    def url(self) -> str:
        """Of the orchestrator that it now calls."""
        return self._urls[0]

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, /, **query: Any) -> Record:
        return self._call("GET", path, None, query)

    def post(self, path: str, body: Record | bytes | None = None, /, **query: Any) -> Record:
        return self._call("POST", path, {} if body is None else body, query)

    def put(self, path: str, body: Record) -> Record:
        return self._call("PUT", path, body, {})

    def download(self, path: str) -> bytes:
        return self._send("GET", path, None, {}).content

    def delete(self, path: str) -> Record:
        return self._call("DELETE", path, None, {})

    def items(
        self, path: str, body: Record | None = None, /, *, most: int | None = None, **query: Any
    ) -> Iterator[Record]:
        """Every item of a listing, page after page. With a body, it is a POST."""
        after = None
        while most is None or most > 0:
            page = self._call(
                "GET" if body is None else "POST",
                path,
                body,
                {**query, "after": after, "limit": min(most or PAGE, PAGE)},
            )
            yield from page["items"]
            after = page["next"]
            if after is None:
                return
            if most is not None:
                most -= len(page["items"])

    def follow(self, path: str) -> Iterator[Record]:
        """A job or plan, again and again until it is no longer running. It outlasts a restart of the orchestrator."""
        began = answered = time.monotonic()
        while True:
            try:
                found = self.get(path)
            except Unreachable:
                if time.monotonic() > answered + TIMEOUT_SECONDS:
                    raise
            else:
                answered = time.monotonic()
                yield found
                if found["state"] not in (JobState.RUNNING, PlanState.RUNNING):
                    return
            time.sleep(min(0.1 + (time.monotonic() - began) / 30, 1))

    def _call(self, method: str, path: str, body: Record | bytes | None, query: Record) -> Record:
        return self._document(self._send(method, path, body, query))

    def _document(self, response: httpx.Response) -> Record:
        try:
            return dict(response.json())
        except (ValueError, TypeError):
            raise Unreachable(f"{self.url} answered {response.status_code}, and not in JSON. See its log.") from None

    def _send(self, method: str, path: str, body: Record | bytes | None, query: Record) -> httpx.Response:
        """It stays with the replica that answered last. A change that may have arrived is not sent to another."""
        troubles: list[str] = []
        for _ in range(len(self._urls)):
            try:
                return self._send_once(method, path, body, query)
            except Unreachable as error:
                troubles.append(str(error))
                self._urls.rotate(-1)
                if method != "GET" and not isinstance(error, _NotSent):
                    break
        raise Unreachable("\n".join(dict.fromkeys(troubles)))

    def _send_once(self, method: str, path: str, body: Record | bytes | None, query: Record) -> httpx.Response:
        sent: Record = {"content": body} if isinstance(body, bytes) else {"json": body}
        given = {name: value for name, value in query.items() if value is not None}
        try:
            response = self._http.request(method, f"{self.url.rstrip('/')}/api/v1{path}", params=given, **sent)
        except UnicodeError:
            raise CommandError("An argument is not UTF-8 text") from None
        except httpx.LocalProtocolError:
            raise CommandError("The token in the operator's settings is malformed") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            kind = _NotSent if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else Unreachable
            raise kind(f"The orchestrator at {self.url} does not answer: {error}") from None
        if response.is_success:
            return response
        answer = self._document(response)
        target = body.get("target", body.get("query")) if isinstance(body, dict) else query.get("target")
        text = str(answer.get("detail", response.reason_phrase)) + _pointer(target, answer.get("position"))
        if response.status_code == 401:
            raise Unrecognised(text if self.config.token else "Your sign-in has ended. Run `muster login`.")
        if response.status_code == 403:
            raise Denied(text)
        raise Unreachable(text) if response.status_code >= 500 else CommandError(text)


def _pointer(target: str | None, position: int | None) -> str:
    if target is None or position is None:
        return ""
    start = max(position - 60, 0)
    shown = "".join(" " if letter.isspace() else letter for letter in target[start : position + 40])
    return f"\n  {shown}\n  {' ' * (position - 1 - start)}^"
