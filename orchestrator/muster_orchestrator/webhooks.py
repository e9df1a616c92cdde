"""Tells other systems of failed jobs and new drift."""

import hashlib
import hmac
import time
import uuid
from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import urlsplit

import httpx
import orjson
import structlog
from sqlalchemy import Connection

from muster_orchestrator.settings import Settings
from muster_orchestrator.store.database import Database
from muster_orchestrator.store.tasks import add_task, finish_task, take_task

ATTEMPTS: Final = 8
TIMEOUT_SECONDS: Final = 10.0
log = structlog.get_logger()


def signature(secret: str, body: bytes) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def _known_as(url: str) -> str:
    # The URL of a chat service's hook is itself a secret, so it stays out of the database and the log.
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def queue_webhook(connection: Connection, settings: Settings, event: str, detail: Mapping[str, object]) -> None:
    """It is sent only if the transaction commits."""
    if event in settings.webhook_events:
        body = {"id": uuid.uuid4().hex, "event": event, "at": time.time(), **detail}
        for url in settings.webhooks:
            add_task(connection, "webhook", {"hook": _known_as(url), "body": body})


def send_webhooks(database: Database, settings: Settings) -> None:
    urls = {_known_as(url): url for url in settings.webhooks}
    while task := take_task(database, "webhook", 2 * TIMEOUT_SECONDS):
        url = urls.get(task["content"]["hook"])
        if url is None or _post(url, task["content"]["body"], settings.webhook_secret) or task["attempts"] >= ATTEMPTS:
            finish_task(database, task)


def _post(url: str, content: Mapping[str, Any], secret: str) -> bool:
    body = orjson.dumps(content)
    headers = {"Content-Type": "application/json", "X-Muster-Event": content["event"]}
    if secret:
        headers["X-Muster-Signature"] = signature(secret, body)
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            if response.is_success:
                return True
            problem = f"status {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        problem = type(error).__name__
    log.warning("webhook failed", host=urlsplit(url).hostname, problem=problem)
    return False
