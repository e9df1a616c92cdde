"""What the CA gives Puppet's agents at each stage of its rotation."""

from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.puppet.certificates import current_certificate, lacking_files
from muster_orchestrator.settings import Settings
from muster_orchestrator.trust.keyring import KeyKind, KeyRing
from muster_orchestrator.trust.members import admit
from muster_proto.messages import PuppetTrust
from muster_proto.pki.certificates import fingerprint
from muster_proto.pki.identity import Role, Trust
from muster_proto.pki.keys import make_key
from tests.support.ledger import Ledger


@pytest.fixture
def context(tmp_path):
    with closing(bootstrap(Settings(state_dir=tmp_path))) as opened:
        yield opened


def der(certificate):
    return x509.load_pem_x509_certificate(certificate).public_bytes(Encoding.DER)


def enrol(context):
    key = make_key().public_key()
    return Ledger(context).write(admit, context.authority, key, Role.NODE, "web1", 90, for_puppet=True)


def take(context, step):
    context.keys.change(lambda ring: step(ring, [KeyKind.CA]), "test", "rotate keys")


def test_an_agent_is_given_only_what_it_lacks_at_each_stage(context):
    held = {"certificate": enrol(context), "ca": context.authority.ca}

    def run():
        trusted = map(fingerprint, x509.load_pem_x509_certificates(held["ca"]))
        question = PuppetTrust(certificate=der(held["certificate"]), trusted=trusted)
        files = lacking_files(context, Trust(context.authority.ca).puppet_node(question.certificate), question)
        given = {field.name: content for field, content in files.ListFields()}
        held.update(given)
        return set(given)

    assert run() == set()
    for step, given in (
        (KeyRing.stage, {"ca", "crl"}),
        (KeyRing.switch, {"certificate"}),
        (KeyRing.retire, {"ca", "crl"}),
    ):
        take(context, step)
        assert (run(), run()) == (given, set())
        assert held["crl"].count(b"BEGIN X509 CRL") == held["ca"].count(b"BEGIN CERTIFICATE")


def test_an_agent_that_missed_the_rotation_can_fetch_a_new_certificate_for_its_key(context):
    before = Trust(context.authority.ca).puppet_node(der(enrol(context)))
    for step in (KeyRing.stage, KeyRing.switch, KeyRing.retire):
        take(context, step)
    assert Trust(context.authority.ca).puppet_node(der(current_certificate(context, "web1"))).key == before.key
