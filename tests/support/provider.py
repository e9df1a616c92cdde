"""A real OpenID Connect provider on loopback, which also checks PKCE and the secret, and can give a bad ID token."""

import base64
import hashlib
import threading
from contextlib import contextmanager

import flask
import oidc_provider_mock
from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

CLIENT_SECRET = "made-up-client-secret"
PEOPLE = {
    "admin": {"groups": ["platform", "unmapped"]},
    "web": {"groups": ["web-team", "staff"]},
    "guest": {"groups": ["unmapped"]},
    "unverified": {"groups": ["platform"], "email_verified": False},
}


class Provider:
    """`claims` replace those of its ID tokens, where None takes one out. `forge` signs them in its place."""

    def __init__(self):
        self.claims, self.forge, self.secrets, self._challenges = {}, None, [], set()
        people = [
            oidc_provider_mock.User(sub=sub, claims={"email": f"{sub}@example.com", "email_verified": True, **claims})
            for sub, claims in PEOPLE.items()
        ]
        app = oidc_provider_mock.app(require_nonce=True, user_claims=people)
        app.before_request(self._check_client)
        app.after_request(self._alter)
        self.server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def _check_client(self):
        request = flask.request
        if request.args.get("code_challenge_method") == "S256":
            self._challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            if request.authorization.password != CLIENT_SECRET:
                return {"error": "invalid_client"}, 401
            self.secrets += [request.form["code"], request.form["code_verifier"]]
            digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
            if base64.urlsafe_b64encode(digest).decode().rstrip("=") not in self._challenges:
                return {"error": "invalid_grant"}, 400
        return None

    def _alter(self, response):
        if flask.request.path == "/oauth2/token" and "id_token" in (tokens := response.json):
            key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
            token = jwt.decode(tokens["id_token"], key)
            claims = {name: value for name, value in (token.claims | self.claims).items() if value is not None}
            signed = self.forge(token.header, claims) if self.forge else jwt.encode(token.header, claims, key)
            response.data = flask.json.dumps(tokens | {"id_token": signed})
            self.secrets += [tokens["access_token"], signed]
        return response


@contextmanager
def running_provider():
    provider = Provider()
    thread = threading.Thread(target=provider.server.serve_forever, args=(0.05,))
    thread.start()
    try:
        yield provider
    finally:
        provider.server.shutdown()
        thread.join()
        provider.server.server_close()
