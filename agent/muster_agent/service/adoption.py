"""Joins the fleet with the certificate that Puppet's agent has on this node."""

import threading
from pathlib import Path

import structlog

from muster_agent.service.settings import Settings
from muster_proto.amqp.broker import backoff
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.enrolment import ANSWER_LIMIT
from muster_proto.fleet.https import call
from muster_proto.fleet.membership import Membership, save_enrolment
from muster_proto.messages import Enrolment, RenewRequest
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.keys import load_key
from muster_proto.wire.envelope import ORCHESTRATOR, EnvelopeCodec, parse

log = structlog.get_logger()


def adopt(ssldir: Path, settings: Settings, stop: threading.Event) -> Membership | None:
    """Puppet's files are only read, so its agent can take over again. None when `stop` is set while it waits."""
    name = settings.name or _only_name(ssldir)
    files = (f"private_keys/{name}.pem", f"certs/{name}.pem", "certs/ca.pem")
    try:
        key, certificate, ca = ((ssldir / file).read_bytes() for file in files)
    except OSError as error:
        raise Refused(f"Cannot adopt Puppet's certificate: {error.filename}: {error.strerror}") from None
    try:
        credentials = Credentials.save(settings.identity_dir, load_key(key), certificate, ca)
    except Refused as error:
        raise Refused(f"Cannot adopt the certificate of {name} from {ssldir}: {error}") from None
    tries = 0
    while not stop.is_set():
        request = EnvelopeCodec(credentials).write(RenewRequest(takes_queue_secret=True), ORCHESTRATOR, lifetime=300)
        try:
            with call(settings.orchestrators, credentials.client_context(), "adopt", request) as response:
                enrolment = parse(Enrolment, response.read(ANSWER_LIMIT))
            log.info("adopted", name=name)
            return save_enrolment(settings.identity_dir, credentials.key, enrolment)
        except Unavailable as error:
            log.warning("adoption_delayed", reason=str(error))
        stop.wait(backoff(tries))
        tries += 1
    return None


def _only_name(ssldir: Path) -> str:
    """Puppet's certname may differ from the host's name."""
    names = [key.stem for key in (ssldir / "private_keys").glob("*.pem") if (ssldir / "certs" / key.name).exists()]
    if len(names) != 1:
        hint = "Set `name` to the one to adopt." if names else "`puppet config print ssldir` names the folder."
        raise Refused(f"{ssldir} holds {len(names)} certificates with their keys. {hint}")
    return names[0]
