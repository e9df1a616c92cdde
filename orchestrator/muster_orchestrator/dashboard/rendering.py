"""Fills templates, with all text escaped, and sends them under a strict content policy."""

import hashlib
import secrets
import time
from functools import partial
from pathlib import Path
from typing import Any, Final
from urllib.parse import quote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader

from muster_model.actions import result_sections
from muster_model.states import DeployState, JobState, PlanState
from muster_orchestrator.dashboard import wording
from muster_orchestrator.dashboard.drawing.charts import shares
from muster_orchestrator.inventory.convergence import STATES

STATIC: Final = Path(__file__).with_name("static")
_HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    # The server refuses a URL that holds a NUL, which a node can put in a title.
    return f"{path}?{urlencode(given).replace('%00', '')}" if given else path


def _same_view(request: Request, path: str, /, **changes: object) -> str:
    """This page's address with some parameters changed, back at its first rows unless they say otherwise."""
    kept = {name: request.query_params.get(name) for name in ("q", "state", "cause", "status", "range", "by", "ref")}
    return link(quote(path), **(kept | changes))


class Renderer:
    """The loaded templates."""

    def __init__(self) -> None:
        self._templates = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= wording.FILTERS
        # Browsers cache the static files under this name, and a page that sees it change loads itself again.
        edition = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(STATIC.iterdir()))).hexdigest()[:12]
        self._templates.globals |= {"link": link, "shares": shares, "STATES": STATES, "edition": edition}
        self._templates.globals["result_sections"] = result_sections
        self._templates.globals |= {kind.__name__: kind for kind in (DeployState, JobState, PlanState)}

    def page(self, request: Request, template: str, status: int, values: dict[str, Any]) -> HTMLResponse:
        # A page that answers a form gives the `address` at which it can be loaded again.
        path = values.get("address") or request.url.path
        view = partial(_same_view, request, path)
        around = {"path": path, "view": view, "now": time.time(), "page_key": secrets.token_hex(16)}
        return HTMLResponse(self._templates.get_template(f"{template}.html").render(around | values), status, _HEADERS)
