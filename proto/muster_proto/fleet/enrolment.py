"""Joining a fleet."""

import ssl
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import structlog
from cryptography import x509

from muster_proto.amqp.broker import backoff
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.https import call
from muster_proto.fleet.membership import Membership, load_membership, save_enrolment
from muster_proto.messages import Enrolment, EnrolRequest
from muster_proto.pki.certificates import fingerprint, make_csr, pem
from muster_proto.pki.keys import PrivateKey, key_fingerprint, key_pem, load_key, make_key
from muster_proto.runtime.storage import write_file
from muster_proto.wire.envelope import parse

ANSWER_LIMIT: Final = 2**20

log = structlog.get_logger()


@dataclass(frozen=True)
class Application:
    """What a new member tells the orchestrator to get its certificate."""

    orchestrators: Sequence[str]
    name: str
    token: str = field(default="", repr=False)
    """A join token, which ends in the CA's fingerprint. Without one, an operator or a policy must approve."""
    ca_fingerprint: str = ""
    extensions: Mapping[str, str] = field(default_factory=dict)
    attributes: Mapping[str, str] = field(default_factory=dict, repr=False)


def join(folder: Path, application: Application, stop: threading.Event) -> Membership | None:
    """The membership in the folder, after enrolling if there is none yet. None when `stop` is set while it waits."""
    if membership := load_membership(folder):
        return membership
    folder.mkdir(0o700, parents=True, exist_ok=True)
    key = _own_key(folder / "key.pem")
    csr = make_csr(key, application.name, application.extensions, application.attributes)
    request = EnrolRequest(csr=csr, token=application.token, takes_queue_secret=True).SerializeToString()
    tries = 0
    while not stop.is_set():
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.hostname_checks_common_name = False
            # An imported CA is seldom a root.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(cadata=_pinned_ca(folder, application).decode())
            with call(application.orchestrators, context, "enrol", request) as response:
                enrolment = parse(Enrolment, response.read(ANSWER_LIMIT))
            if not enrolment.pending:
                log.info("enrolled", name=application.name)
                return save_enrolment(folder, key, enrolment)
            log.info("awaiting_approval", name=application.name, fingerprint=key_fingerprint(key.public_key()))
        except Unavailable as error:
            log.warning("enrolment_delayed", reason=str(error))
        stop.wait(backoff(tries))
        tries += 1
    return None


def _own_key(path: Path) -> PrivateKey:
    """Kept before the first request, so that an approval given after a restart still fits."""
    if not path.exists():
        write_file(path, key_pem(make_key()))
    return load_key(path.read_bytes())


def _pinned_ca(folder: Path, application: Application) -> bytes:
    wanted = (application.ca_fingerprint or application.token.rpartition(".")[2]).replace(":", "").strip().lower()
    if not wanted:
        if (folder / "ca.pem").exists():
            return (folder / "ca.pem").read_bytes()
        raise Refused(f"To know its fleet, {application.name} needs a token, a ca_fingerprint, or {folder / 'ca.pem'}")
    # Nothing secret goes over this connection, and only the certificate with the fingerprint is kept from it.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname = False
    unverified.verify_mode = ssl.CERT_NONE
    with call(application.orchestrators, unverified, "ca", None) as response:
        offered = response.read(ANSWER_LIMIT)
    try:
        return next(pem(each) for each in x509.load_pem_x509_certificates(offered) if fingerprint(each) == wanted)
    except (ValueError, StopIteration):
        raise Refused("The orchestrator's CA does not have the fingerprint in the token or in ca_fingerprint") from None
