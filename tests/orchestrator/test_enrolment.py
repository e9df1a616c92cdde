from dataclasses import replace

import pytest
from cryptography import x509
from sqlalchemy import update

from muster_orchestrator.enrolment import approve, enrol, read_csr, reject
from muster_orchestrator.store.tables import certificates
from muster_orchestrator.trust.members import renew, retire_node
from muster_proto.errors import Conflict, Forbidden, Refused
from muster_proto.pki.certificates import make_csr
from muster_proto.pki.identity import Role, identity_of
from muster_proto.pki.keys import make_key


def applicant(name, key=None, **extensions):
    return read_csr(make_csr(key or make_key(), name, extensions, {"challengePassword": "open sesame"}))


def identity(certificate):
    return identity_of(x509.load_pem_x509_certificate(certificate))


def test_a_join_token_is_good_for_its_uses_and_its_time(context):
    token, first = context.join_token(uses=2), applicant("a", pp_role="web")
    admission = enrol(context, first, token)
    assert (identity(admission.certificate).name, identity(admission.certificate).extensions) == (
        "a",
        {"pp_role": "web"},
    )
    assert enrol(context, first, token) == admission
    assert enrol(context, applicant("b"), token).role is Role.NODE
    for bad in (token, context.join_token(seconds=-1), "muster_nonsense"):
        with pytest.raises(Forbidden, match="unknown, used up or expired"):
            enrol(context, applicant("c"), bad)


def test_the_token_gives_the_role(context):
    assert enrol(context, applicant("w"), context.join_token(role="worker")).name == "worker:w"


def test_a_name_in_use_is_refused_and_costs_no_token(context):
    token = context.join_token(uses=2)
    enrol(context, applicant("a"), token)
    with pytest.raises(Conflict, match="already enrolled with another key"):
        enrol(context, applicant("a"), token)
    assert enrol(context, applicant("b"), token) is not None


def test_without_a_token_a_node_waits_for_approval(context):
    key = make_key()
    welcome, unwelcome = applicant("a", key), applicant("b")
    assert [enrol(context, welcome, ""), enrol(context, unwelcome, "")] == [None, None]
    for other in (applicant("a"), applicant("a", key, pp_role="vault")):
        with pytest.raises(Conflict, match="awaits approval"):
            enrol(context, other, "")
    with context.database.write() as connection:
        with pytest.raises(Conflict, match="has the fingerprint"):
            approve(context, connection, "a", "00", "tester")
        approve(context, connection, "a", None, "tester")
        reject(connection, "b", "tester")
    assert identity(enrol(context, welcome, "").certificate).key == welcome.key
    with pytest.raises(Forbidden, match="rejected"):
        enrol(context, unwelcome, "")


def test_the_autosign_policy_gets_the_name_and_the_request_and_has_a_time_limit(context, tmp_path):
    policy = tmp_path / "policy"
    policy.write_text('#!/bin/sh\n[ "$1" = slow ] && sleep 600\n[ "$1" != no ] && grep -q "CERTIFICATE REQUEST"\n')
    policy.chmod(0o755)
    patient = replace(context, settings=replace(context.settings, autosign=str(policy), autosign_seconds=60))
    assert enrol(patient, applicant("yes"), "").name == "yes"
    assert enrol(patient, applicant("no"), "") is None
    assert (
        enrol(replace(context, settings=replace(patient.settings, autosign_seconds=0.1)), applicant("slow"), "") is None
    )


def test_a_request_may_not_ask_for_authority():
    with pytest.raises(Forbidden, match="authorisation extensions"):
        applicant("a", pp_auth_role="admin")
    with pytest.raises(Refused, match="not a certificate request"):
        read_csr(b"nonsense")


def test_renewal_keeps_the_identity_and_ends_with_retirement(ledger):
    context, node = ledger.context, applicant("a", pp_role="web")
    first = identity(enrol(context, node, context.join_token()).certificate)
    ledger.write(lambda connection: connection.execute(update(certificates).values(issued_at=0)))
    second = identity(ledger.write(renew, context.authority, first, 90))
    assert (second.key, second.extensions, second.serial != first.serial) == (first.key, first.extensions, True)
    ledger.write(retire_node, context.cipher, "a")
    assert ledger.state().revoked == sorted([first.serial, second.serial])
    with pytest.raises(Forbidden, match="revoked"):
        ledger.write(renew, context.authority, second, 90)
    with pytest.raises(Forbidden, match="This key was revoked"):
        enrol(context, node, context.join_token())
