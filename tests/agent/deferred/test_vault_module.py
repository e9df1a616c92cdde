import json
import ssl

import pytest

from muster_proto.pki.certificates import Issuer
from muster_proto.pki.identity import Role
from tests.support.broker import issue
from tests.support.vault import SECRET, TOKEN, running_vault

APPROLE = "'auth_method' => 'approle', 'role_id' => 'the-role', 'secret_id' => 'the-id'"


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    asked = []
    with running_vault(asked=asked) as address:
        monkeypatch.setenv("VAULT_ADDR", address)
        yield asked


def lookup(path, options):
    return f"Deferred('vault_lookup::lookup', ['{path}', {{'field' => 'password', {options}}}])"


def written(site, content, **settings):
    report = site.apply(f"file {{ '@/f': content => {content} }}", **settings)
    assert report.error is None
    assert "horse" not in json.dumps(report.to_json())
    return site.text("f")


@pytest.mark.parametrize(
    ("path", "options", "text"),
    [
        ("kv/db", APPROLE, SECRET),
        ("/secret/data/db", APPROLE, SECRET),
        ("secret/data/db?version=1", APPROLE, "earlier"),
        ("lagging", APPROLE, SECRET),
        ("standby/kv/db", APPROLE, SECRET),
        ("agent/kv/db", "'auth_method' => 'agent', 'namespace' => undef", SECRET),
        ("kv/db", "'auth_method' => 'agent_sink', 'agent_sink_file' => '@/sink'", SECRET),
    ],
)
def test_each_login_and_path_reaches_the_secret(site, path, options, text):
    site.files({"sink": f"{TOKEN}\n"})
    assert written(site, lookup(path, options)) == text


def test_it_logs_in_with_the_nodes_certificate_and_trusts_the_fleets_ca(site, tmp_path):
    issuer = Issuer.create("A test's CA")
    node = issue(issuer, tmp_path / "node", Role.NODE, "web1.example.com")
    server = issue(issuer, tmp_path / "vault", Role.ORCHESTRATOR, "vault", hosts=["127.0.0.1"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.load_cert_chain(server.folder / "certificate.pem", server.folder / "key.pem")
    tls.load_verify_locations(server.folder / "ca.pem")
    asked = []
    with running_vault(tls, asked) as address:
        call = (
            f"Deferred('vault_lookup::lookup', ['kv/db', '{address}', 'v1/auth/puppet', 'web', 'a', 'b', 'password'])"
        )
        assert written(site, call, identity=str(node.folder)) == SECRET
        assert "a run with no fleet has none" in site.apply(f"notify {{ 'n': message => {call} }}").error
    assert asked == [("/v1/auth/puppet/login", "b", {"name": "web"}), ("/v1/kv/db", "a", None)]


def test_the_installed_release_decides_the_order_of_arguments(site, monkeypatch):
    parameters = "".join(f"    optional_param 'String', :{name}\n" for name in ("field", "auth_method"))
    site.module({"vault_lookup/lib/puppet/functions/vault_lookup/lookup.rb": parameters})
    monkeypatch.setenv("VAULT_ROLE_ID", "the-role")
    monkeypatch.setenv("VAULT_SECRET_ID", "the-id")
    assert written(site, "Deferred('vault_lookup::lookup', ['kv/db', 'password', 'approle'])") == SECRET


def test_a_secret_is_read_once_in_a_run(site, asked):
    site.apply(f"file {{ ['@/a', '@/b']: content => {lookup('kv/db', APPROLE)} }}")
    assert (site.text("b"), len(asked)) == (SECRET, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (APPROLE.replace("the-id", "wrong"), "answered 400 for v1/auth/approle/login: invalid login"),
        ("'auth_method' => 'approle'", "needs role_id"),
        ("'auth_method' => 'agent'", "answered 403"),
        ("'auth_method' => 'password'", "is one of cert"),
        ("'auth_method' => 1", "must be a string"),
        ("'auth_method' => 'agent_sink', 'agent_sink_file' => '@/none'", "Cannot read the Vault token"),
        ("'auth_method' => 'agent', 'vault_addr' => 'vault'", "must be an https: or http: URL"),
    ],
)
def test_a_failed_lookup_says_why(site, options, words):
    assert words in site.apply(f"notify {{ 'n': message => {lookup('kv/db', options)} }}").error


def test_an_unknown_option_is_passed_over_with_a_warning(site):
    report = site.apply(f"""file {{ '@/f': content => {lookup("kv/db", APPROLE + ", 'colour' => 'red'")} }}""")
    assert site.text("f") == SECRET
    assert any("no option colour" in log.message for log in report.logs)
