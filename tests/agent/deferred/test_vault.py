import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from muster_language.errors import PuppetError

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


@pytest.fixture(autouse=True)
def vault(monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Vault)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("VAULT_ADDR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("VAULT_TOKEN", "the-token")
    yield
    server.shutdown()
    server.server_close()


def lookup(path="kv/db", options=""):
    return f"Deferred('muster::vault_lookup', ['{path}', {{'field' => 'password', {options}}}])"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (lookup(), SECRET),
        (lookup("secret/data/db"), SECRET),
        (f"Deferred('upcase', [Deferred('unwrap', [{lookup()}])])", SECRET.upper()),
        (f"Deferred('inline_epp', ['p=<%= $p.unwrap %>', {{'p' => {lookup()}}}])", f"p={SECRET}"),
        ("""Deferred('muster::eval', ['$p = muster::vault_lookup("kv/db").unwrap[password] notice($p) $p'])""", SECRET),
    ],
)
def test_the_secret_reaches_the_file_and_nothing_else(site, content, text):
    site.files({"f": "old-horse"})
    code = f"file {{ '@/f': content => {content} }} ~> exec {{ 'cat f; false': refreshonly => true }}"
    report = site.apply(code)
    assert site.text("f") == text
    kept = [
        json.dumps(report.to_json()),
        str(site.compile(code)),
        *(each.read_text() for each in site.vardir.iterdir()),
    ]
    assert "horse" not in "".join(kept).lower()


def test_a_token_file_wins_over_the_environment(site):
    site.files({"token": "\ufeffanother\r\n"})
    options = "'token_file' => '@/token'"
    assert "answered 403" in site.apply(f"notify {{ 'n': message => {lookup(options=options)} }}").error


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lookup("kv/none"), "answered 404"),
        (lookup("odd"), "does not hold a key-value secret"),
        (lookup().replace("password", "user"), "no field user"),
        (lookup(options="'colour' => 'red'"), "The options"),
        (lookup(options="'address' => 'ftp://127.0.0.1'"), "must be an https"),
    ],
)
def test_a_failed_lookup_says_why(site, call, words):
    assert words in site.apply(f"notify {{ 'n': message => {call} }}").error


def test_the_compiler_refuses_to_look_up_a_secret(site):
    with pytest.raises(PuppetError, match="only on the agent"):
        site.compile("muster::vault_lookup('kv/db')")
