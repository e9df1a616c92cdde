"""A mock of Vault on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "correct-horse-battery"
ANSWERS = {
    "/v1/secret/data/db": {"data": {"data": {"password": SECRET}, "metadata": {"version": 1}}},
    "/v1/secret/data/db?version=1": {"data": {"data": {"password": "earlier"}, "metadata": {"version": 1}}},
    "/v1/kv/db": {"data": {"password": SECRET}},
    "/v1/lagging": {"data": {"password": SECRET}},
    "/v1/odd": ["not", "a", "secret"],
}
TOKEN = "the-token"
APPROLE = {"role_id": "the-role", "secret_id": "the-id"}


class Vault(BaseHTTPRequestHandler):
    """Under /v1/agent/ it is a Vault Agent, which needs no token. Under /v1/standby/ it redirects."""

    def do_GET(self):
        self._note()
        path, token = self.path, self.headers["X-Vault-Token"]
        if path.startswith("/v1/standby/"):
            return self._answer(307, {}, Location=path.replace("standby/", ""))
        if path.startswith("/v1/agent/") and token is None:
            path, token = path.replace("agent/", ""), TOKEN
        if token != TOKEN or self.headers["X-Vault-Request"] != "true":
            return self._answer(403, {"errors": ["permission denied"]})
        if path == "/v1/lagging" and [each[0] for each in self.server.asked].count(path) == 1:
            return self._answer(412, {})
        return self._answer(200 if path in ANSWERS else 404, ANSWERS.get(path))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._note(body)
        has_certificate = hasattr(self.connection, "getpeercert") and self.connection.getpeercert()
        if self.path.endswith("/login") and (body == APPROLE if "approle" in self.path else has_certificate):
            return self._answer(200, {"auth": {"client_token": TOKEN}})
        return self._answer(400, {"errors": ["invalid login"]})

    def _note(self, body=None):
        self.server.asked.append((self.path, self.headers["X-Vault-Namespace"], body))

    def _answer(self, status, document, **headers):
        content = json.dumps(document).encode()
        self.send_response_only(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def running_vault(tls=None, asked=None):
    """Gives its address. Each request's path, namespace and body are added to `asked`."""
    with HTTPServer(("127.0.0.1", 0), Vault) as server:
        server.asked = [] if asked is None else asked
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
