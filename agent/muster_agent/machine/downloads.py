"""Fetches an `http:` or `https:` source into a nameless file."""

import base64
import hashlib
import math
import tempfile
import time
import urllib.request
import weakref
from collections.abc import Iterator
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from muster_agent.errors import ResourceError
from muster_agent.machine.deadline import in_time
from muster_agent.machine.sources import Source, shown
from muster_agent.machine.system import System

_SILENCE_SECONDS = 60
_MOST_SECONDS = 1800
_CHUNK = 2**20


class _NoDowngrade(urllib.request.HTTPRedirectHandler):
    """Follows redirects, but none from https to http."""

    def redirect_request(self, request: urllib.request.Request, *arguments: Any) -> Any:
        allowed = ("https:",) if request.full_url.startswith("https:") else ("http:", "https:")
        if not arguments[-1].startswith(allowed):
            raise ResourceError(f"{request.full_url} redirects to a URL that is less secure")
        return super().redirect_request(request, *arguments)


def download(url: str, folder: str, system: System) -> Source | None:
    """None if the server has no such file."""
    return in_time(system, f"fetching {shown(url)}", partial(_download, url, folder, system.deadline or math.inf))


def _download(url: str, folder: str, deadline: float) -> Source | None:
    parts = urlsplit(url)
    request = urllib.request.Request(quote(shown(url), safe="%/:?&=#+@;,~!$'()*[]"))
    if parts.username is not None:
        credentials = unquote(f"{parts.username}:{parts.password or ''}").encode()
        request.add_unredirected_header("Authorization", "Basic " + base64.b64encode(credentials).decode())
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - it lives as long as the source does

    def chunks() -> Iterator[bytes]:
        file.seek(0)
        while chunk := file.read(_CHUNK):
            yield chunk

    weakref.finalize(chunks, file.close)
    digest = hashlib.sha256()
    ends = time.monotonic() + _MOST_SECONDS
    try:
        with urllib.request.build_opener(_NoDowngrade).open(request, timeout=_SILENCE_SECONDS) as response:
            while chunk := response.read1(_CHUNK):
                digest.update(chunk)
                file.write(chunk)
                if time.monotonic() > deadline:
                    raise ResourceError(f"fetching {shown(url)} was cut short by the run's deadline")
                if time.monotonic() > ends:
                    raise ResourceError(f"{shown(url)} took more than {_MOST_SECONDS} seconds")
            if response.length:
                raise ResourceError(f"{shown(url)} ended {response.length} bytes early")
    except HTTPError as error:
        error.close()
        if error.code in (404, 410):
            return None
        raise ResourceError(f"{shown(url)} answered {error.code} {error.reason}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise ResourceError(f"cannot fetch {shown(url)}: {getattr(error, 'reason', error)}") from None
    return Source("file", digest.hexdigest, chunks)
