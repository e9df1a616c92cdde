"""The routes that monitoring asks of a worker or an agent: /metrics, /live and /ready."""

import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from muster_proto.amqp.broker import split_address
from muster_proto.errors import Refused


class Monitor(ThreadingTCPServer):
    """The HTTP server for a service's metrics and probes, on a thread of its own."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, listen: str, registry: CollectorRegistry, is_ready: Callable[[], bool]) -> None:
        """Starts serving at `host:port`. Port 0 takes a free one."""
        host, port = split_address(listen, 0)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.registry = registry
        self.is_ready = is_ready
        try:
            super().__init__((host, port), _Routes)
        except OSError as error:
            raise Refused(f"Cannot serve metrics at {listen}: {error.strerror}") from None
        ProcessCollector(registry=registry)
        shown = f"[{host}]" if ":" in host else host
        if host in ("0.0.0.0", "::"):
            shown = socket.getfqdn()
        self.url = f"http://{shown}:{self.server_address[1]}/metrics"
        threading.Thread(target=self.serve_forever, args=(3600,), name="monitor", daemon=True).start()


class _Routes(BaseHTTPRequestHandler):
    """Answers one request to a `Monitor`."""

    server: Monitor
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(200, generate_latest(self.server.registry))
        elif path == "/live" or (path == "/ready" and self.server.is_ready()):
            self._answer(200, b"ok\n")
        elif path == "/ready":
            self._answer(503, b"not ready\n")
        else:
            self._answer(404, b"The routes are /metrics, /live and /ready\n")

    def _answer(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        """Scrapes are not news."""
