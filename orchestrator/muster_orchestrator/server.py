"""Serves the fleet's routes and the operators' API, each on its own port, until told to stop."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import structlog
import uvicorn
from fastapi import FastAPI

from muster_orchestrator.apps import fleet_app, operator_app
from muster_orchestrator.context import AppContext
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.usecases.schedules import start_due
from muster_proto.errors import Refused
from muster_proto.pki.serving import ServerIdentity

log = structlog.get_logger()


@contextmanager
def serving(context: AppContext) -> Iterator[Orchestrator]:
    settings = context.settings
    orchestrator = Orchestrator(context)
    with ExitStack() as stack:
        fleet = stack.enter_context(_listen(settings.listen, settings.port))
        operators = stack.enter_context(_listen(settings.operator_listen, settings.operator_port))
        stack.callback(orchestrator.close)
        orchestrator.start()
        orchestrator.repeat("schedules", lambda: start_due(orchestrator, time.time()), 1.0)
        folder = orchestrator.codec.credentials.folder
        tls = {"ssl_certfile": str(folder / "certificate.pem"), "ssl_keyfile": str(folder / "key.pem")}
        # A node that enrols has no certificate yet. Every other route asks for a signed envelope.
        mutual = {**tls, "ssl_cert_reqs": ssl.CERT_OPTIONAL, "ssl_ca_certs": str(context.ca_file)}
        stack.enter_context(_serve(orchestrator, fleet_app(orchestrator), fleet, mutual))
        if settings.operator_certificate:
            tls = {"ssl_certfile": str(settings.operator_certificate), "ssl_keyfile": str(settings.operator_key)}
        plain_or_tls = tls if settings.operator_uses_tls else {}
        stack.enter_context(_serve(orchestrator, operator_app(orchestrator), operators, plain_or_tls))
        log.info("orchestrator_started", port=settings.port, operators=settings.operator_url)
        yield orchestrator


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _serve(orchestrator: Orchestrator, app: FastAPI, listener: socket.socket, tls: dict[str, Any]) -> Iterator[None]:
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, lifespan="off", timeout_graceful_shutdown=3, **tls
    )
    try:
        config.load()
    except OSError as error:
        raise Refused(f"Cannot use {tls['ssl_certfile']} with {tls['ssl_keyfile']}: {error.strerror}") from None
    own = orchestrator.codec.credentials.folder
    if config.ssl is not None and tls["ssl_keyfile"] == str(own / "key.pem"):
        orchestrator.keys.on_change.append(ServerIdentity(config.ssl, own).reload)
    elif config.ssl is not None:
        orchestrator.keys.on_change.append(partial(config.ssl.load_cert_chain, tls["ssl_certfile"], tls["ssl_keyfile"]))
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
