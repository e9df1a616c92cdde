import textwrap

import pytest

from muster_language.code.node import Node
from muster_language.errors import PuppetError
from muster_language.hiera.search import Explanation
from muster_language.values.binary import Binary
from tests.support.eyaml import KeyPair


@pytest.fixture(scope="module")
def keys():
    return KeyPair()


@pytest.fixture
def secrets(repo, keys, tmp_path_factory):
    key_file = tmp_path_factory.mktemp("keys") / "private.pem"
    key_file.write_bytes(keys.pem)

    def make(data, options=f"pkcs7_private_key: {key_file}"):
        level = f"{{name: S, lookup_key: eyaml_lookup_key, path: s.eyaml, options: {{{options}}}}}"
        site = "notify { 'a': message => lookup('k') }"
        return repo(
            {"hiera.yaml": f"version: 5\nhierarchy: [{level}]", "data/s.eyaml": data, "manifests/site.pp": site}
        )

    return make


def test_values_are_decrypted_wherever_they_stand(secrets, keys):
    block = textwrap.indent(textwrap.fill(keys.encrypt(b"folded\n"), 60), "    ")
    code = secrets(f"k:\n  a: ['user:{keys.encrypt(b'on %{kernel}')}', 1]\n  b: >\n{block}\n")
    assert code.lookup("k") == {"a": ["user:on Linux", 1], "b": "folded\n"}


def test_each_compile_notes_its_secrets_and_can_be_cached_with_a_key_outside_the_code(secrets, keys):
    code = secrets(f"k: 'user:{keys.encrypt(b'hunter2')}'\nunused: {keys.encrypt(b'other')}")
    for compiled in (code.compile(), code.compile()):
        assert (compiled.secrets, compiled.reads.uncacheable) == ({"hunter2"}, ())


def test_the_key_may_come_from_an_environment_variable(secrets, keys, monkeypatch):
    monkeypatch.setenv("EYAML_KEY", keys.pem.decode())
    assert secrets(f"k: {keys.encrypt(b'x')}", "pkcs7_private_key_env_var: EYAML_KEY").lookup("k") == "x"


def test_a_secret_that_is_not_text_is_binary(secrets, keys):
    keytab = b"\x05\x02\xff"
    assert secrets(f"k: {keys.encrypt(keytab)}").lookup("k") == Binary(keytab)


def test_a_missing_key_fails_only_encrypted_values(secrets, keys):
    code = secrets(f"plain: 1\nk: {keys.encrypt(b'x')}", "pkcs7_private_key: absent.pem")
    assert code.lookup("plain") == 1
    with pytest.raises(PuppetError, match=r"s\.eyaml:2:1: .*absent\.pem does not exist"):
        code.lookup("k")


def test_a_value_that_cannot_be_opened_says_why(secrets, keys):
    code = secrets(f"other: {KeyPair().encrypt(b'x')}\ncut: {keys.encrypt(b'x')[:200]}]\ngpg: ENC[GPG,abcd]")
    for key, message in {"other": "another key", "cut": "damaged", "gpg": "this one is GPG"}.items():
        with pytest.raises(PuppetError, match=message):
            code.lookup(key)


def test_neither_an_error_nor_an_explanation_shows_a_secret(secrets, keys):
    code = secrets(
        f"bad: {keys.encrypt(b'%{hunter2..}')}\nk: [{keys.encrypt(b'hunter2')!r}]\nv: {keys.encrypt(b'a%{hunter2}')}"
    )
    with pytest.raises(PuppetError) as refusal:
        code.lookup("bad")
    with code.environment.session(Node("a")) as session:
        run = session.scope.compilation
        explanation = run.hiera.explanation = Explanation(run.inputs.secrets)
        session.call("lookup", ["k"])
        session.call("lookup", ["v"])
    assert "hunter2" not in f"{refusal.value} {explanation.lines} {run.messages}"
    assert "redacted" in explanation.lines[-1]
