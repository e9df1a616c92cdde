from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from muster_proto.errors import Refused
from muster_proto.pki.certificates import make_csr, pem
from muster_proto.pki.extensions import oid_named, trusted_extensions
from muster_proto.pki.identity import Role, Trust, common_name
from muster_proto.pki.keys import SHA256, make_key


def identify_bare(issuer, name, *extensions):
    """A certificate as a Puppet CA would make it: it has no role."""
    now, subject = datetime.now(UTC), x509.Name.from_rfc4514_string(f"CN={name}")
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer.certificate.subject, subject, make_key().public_key(), 7, now - day, now + day
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return Trust(pem(issuer.certificate)).identify(builder.sign(issuer.key, SHA256).public_bytes(Encoding.DER))


def test_a_certificate_without_a_role_is_a_nodes_and_may_hold_bare_extension_text(issuer):
    identity = identify_bare(issuer, "web1", x509.UnrecognizedExtension(oid_named("pp_role"), b"web"))
    assert (identity.role, identity.extensions) == (Role.NODE, {"pp_role": "web"})


def test_a_services_name_gives_no_role_and_a_ca_is_no_identity(issuer):
    with pytest.raises(Refused, match="not a valid name"):
        identify_bare(issuer, "worker:one")
    with pytest.raises(Refused, match="not an identity"):
        identify_bare(issuer, "ca", x509.BasicConstraints(ca=True, path_length=None))


@pytest.mark.parametrize("name", ["", "Upper", "a/b", "..", "a b", "a\n", "a*", "x" * 201])
def test_a_name_that_could_mean_something_in_a_path_or_a_pattern_is_refused(name):
    with pytest.raises(Refused):
        common_name(Role.NODE, name)


@pytest.mark.filterwarnings("ignore:Attribute's length")
def test_a_name_longer_than_x509_allows_works(member):
    assert member(Role.NODE, "x" * 100).credentials.identity.name == "x" * 100


def test_requested_extensions_keep_their_text_and_authorisation_ones_are_not_trusted():
    asked = {"pp_role": "é" * 200, "1.3.6.1.4.1.34380.1.2.5": ""}
    request = x509.load_pem_x509_csr(make_csr(make_key(), "a", asked | {"pp_auth_role": "admin"}))
    assert trusted_extensions(request.extensions) == asked
