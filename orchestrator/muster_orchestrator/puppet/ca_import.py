"""Makes a Puppet CA the fleet's own, with its certificates and revocations."""

import time
from contextlib import closing
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from sqlalchemy import Connection, select, update

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.context import LOCAL_ACTOR, AppContext
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.puppet.ca_folder import PuppetCa
from muster_orchestrator.puppet.certificates import UPPER_CRLS_FILE, introduce
from muster_orchestrator.puppet.handover import hold_collecting
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.database import fetch_row, insert_missing
from muster_orchestrator.store.rows import CertificateRow
from muster_orchestrator.store.tables import certificates, nodes
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import live_certificate, retire_node
from muster_proto.errors import Conflict, Refused
from muster_proto.pki.identity import Trust
from muster_proto.runtime.storage import write_file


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
        write_file(settings.state_dir / UPPER_CRLS_FILE, upper, 0o644)
        with context.database.write() as connection:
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
    held = fetch_row(connection, CertificateRow, select(certificates).where(certificates.c.serial == serial))
    if held is None:
        # Puppet deletes the certificate of a node that it cleans, and keeps only the number.
        ends = context.authority.issuer.certificate.not_valid_after_utc.timestamp()
        unknown = {"name": "", "role": "node", "pem": "", "key_fingerprint": "", "issued_at": 0, "expires_at": ends}
        insert_missing(connection, certificates, [{"serial": serial, "revoked_at": at, **unknown}])
        return True
    if held["revoked_at"] is not None:
        return False
    newest = live_certificate(connection, held["name"])
    listed = connection.scalar(select(nodes.c.name).where(nodes.c.name == held["name"], nodes.c.retired_at.is_(None)))
    if listed and newest and newest["key_fingerprint"] == held["key_fingerprint"]:
        retire_node(connection, context.cipher, held["name"])
    else:
        connection.execute(update(certificates).where(certificates.c.serial == serial).values(revoked_at=time.time()))
    return True
