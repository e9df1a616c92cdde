"""Makes a Puppet CA the fleet's own, with its certificates and revocations."""

from contextlib import closing
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from sqlalchemy import Connection

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.context import LOCAL_ACTOR, AppContext
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import claim_node
from muster_orchestrator.puppet.ca_folder import PuppetCa
from muster_orchestrator.puppet.certificates import introduce
from muster_orchestrator.puppet.handover import hold_collecting
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.certificates import add_revocation, find_certificate, live_certificate, revoke_serial
from muster_orchestrator.store.upper_crls import replace_upper_crls
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import retire_node
from muster_proto.errors import Conflict, Refused
from muster_proto.pki.identity import Trust


@dataclass
class Imported:
    """What one import of a CA added, and what it left out."""

    certificates: int = 0
    revocations: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    """Why, by file name."""


def import_ca(settings: Settings, ca: PuppetCa) -> Imported:
    """A later import of the same CA adds what Puppet has signed and revoked since."""
    with closing(bootstrap(settings, ca.issuer)) as context:
        if context.authority.issuer.certificate.public_key() != ca.issuer.key.public_key():
            raise Conflict(
                f"The fleet in {settings.state_dir} has another CA. Import before the orchestrator first starts, "
                "with an empty state_dir and database."
            )
        upper = b"".join(crl.public_bytes(Encoding.PEM) for crl in ca.upper_crls)
        with context.database.write() as connection:
            replace_upper_crls(connection, upper)
            hold_collecting(connection)
            made = Imported(revocations=sum(_revoke(context, connection, *each) for each in ca.revoked.items()))
            trust = Trust(context.authority.ca)
            for name, content in ca.signed.items():
                try:
                    certificate = x509.load_pem_x509_certificate(content)
                    if format(certificate.serial_number, "x") not in ca.revoked:
                        der = certificate.public_bytes(Encoding.DER)
                        made.certificates += introduce(connection, trust.puppet_node(der), der)
                except (ValueError, x509.InvalidVersion):
                    made.left_out[name] = "It is not a certificate in PEM"
                except Refused as error:
                    made.left_out[name] = str(error)
            note_change(connection)
            counts = {"certificates": made.certificates, "revocations": made.revocations}
            audit.record(connection, LOCAL_ACTOR, "import CA", context.authority.fingerprint, **counts)
        return made


def _revoke(context: AppContext, connection: Connection, serial: str, at: float) -> bool:
    """Gives whether this is news. A node whose Puppet certificate is revoked goes, whichever agent it runs."""
    held = find_certificate(connection, serial)
    if held is None:
        # Puppet deletes the certificate of a node that it cleans, and keeps only the number.
        ends = context.authority.issuer.certificate.not_valid_after_utc.timestamp()
        add_revocation(connection, serial, at, ends)
        return True
    if held["revoked_at"] is not None:
        return False
    newest = live_certificate(connection, held["name"])
    listed = claim_node(connection, held["name"])
    if listed and newest and newest["key_fingerprint"] == held["key_fingerprint"]:
        retire_node(connection, context.cipher, held["name"])
    else:
        revoke_serial(connection, serial)
    return True
