"""Puppet's certificate extensions, which code reads as `$trusted['extensions']`."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Final

from cryptography import x509

from muster_proto.errors import Refused

REGISTERED_ARC: Final = "1.3.6.1.4.1.34380.1.1."
PRIVATE_ARC: Final = "1.3.6.1.4.1.34380.1.2."
AUTHORISATION_ARC: Final = "1.3.6.1.4.1.34380.1.3."
REGISTERED: Final = (
    "uuid instance_id image_name preshared_key cost_center product project application service employee created_by "
    "environment role software_version department cluster provisioner region datacenter zone network securitypolicy "
    "cloudplatform apptier hostname owner"
)
SHORT_NAMES: Final = {
    **{f"{REGISTERED_ARC}{number}": f"pp_{name}" for number, name in enumerate(REGISTERED.split(), 1)},
    f"{AUTHORISATION_ARC}1": "pp_authorization",
    f"{AUTHORISATION_ARC}13": "pp_auth_role",
}
OIDS: Final = {name: oid for oid, name in SHORT_NAMES.items()} | {"challengePassword": "1.2.840.113549.1.9.7"}


def oid_named(name: str) -> x509.ObjectIdentifier:
    try:
        return x509.ObjectIdentifier(OIDS.get(name, name))
    except ValueError:
        raise Refused(f"{name!r} is neither an OID nor a short name such as pp_role") from None


def text_extension(name: str, text: str) -> x509.UnrecognizedExtension:
    from asn1crypto import core

    return x509.UnrecognizedExtension(oid_named(name), core.UTF8String(text).dump())


def trusted_extensions(extensions: Iterable[x509.Extension[Any]]) -> dict[str, str]:
    """Those of a certificate or a request that lie in the registered and private arcs, by short name or OID."""
    return {
        SHORT_NAMES.get(oid, oid): _text(extension.value.value)
        for extension in extensions
        if (oid := extension.oid.dotted_string).startswith((REGISTERED_ARC, PRIVATE_ARC))
    }


def _text(value: bytes) -> str:
    """Old Puppet CAs stored the bare text, and newer ones store a DER string."""
    # Loaded here, since most certificates have no such extension and an idle agent should stay small.
    from asn1crypto import core

    with suppress(ValueError):
        string = core.load(value, strict=True)
        if isinstance(string, core.UTF8String | core.PrintableString | core.IA5String):
            value = string.contents
    return value.decode(errors="replace")
