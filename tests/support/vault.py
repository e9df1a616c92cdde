"""A mock of Vault on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "correct-horse-battery"
ANSWERS = {
    "/v1/secret/data/db": {"data": {"data": {"password": SECRET}, "metadata": {"version": 1}}},
    "/v1/kv/db": {"data": {"password": SECRET}},
    "/v1/odd": ["not", "a", "secret"],
}


class Vault(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.headers["X-Vault-Token"] == "the-token"
        self.send_response(403 if not allowed else 200 if self.path in ANSWERS else 404)
        self.end_headers()
        self.wfile.write(json.dumps(ANSWERS.get(self.path) if allowed else {}).encode())


@contextmanager
def running_vault():
    """Gives its address."""
    with HTTPServer(("127.0.0.1", 0), Vault) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
