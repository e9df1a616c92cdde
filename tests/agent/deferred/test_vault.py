import json

import pytest

from muster_language.errors import PuppetError
from tests.support.vault import SECRET, running_vault


@pytest.fixture(autouse=True)
def vault(monkeypatch):
    with running_vault() as address:
        monkeypatch.setenv("VAULT_ADDR", address)
        monkeypatch.setenv("VAULT_TOKEN", "the-token")
        yield


def lookup(path="kv/db", options=""):
    return f"Deferred('muster::vault_lookup', ['{path}', {{'field' => 'password', {options}}}])"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (lookup(), SECRET),
        (lookup("secret/data/db"), SECRET),
        (lookup("secret/data/db?version=1"), "earlier"),
        (lookup("lagging"), SECRET),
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
        (lookup("standby/kv/db"), "answered 307"),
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
