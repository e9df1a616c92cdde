"""One fleet's lasting state: its settings, its CA and its database. It needs no broker."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

import tomli_w

from muster_orchestrator.settings import Settings
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.authority import BROKER_DAYS, Authority
from muster_orchestrator.trust.key_store import KeyStore
from muster_orchestrator.trust.keyring import KeyKind
from muster_orchestrator.trust.members import admit
from muster_orchestrator.trust.tokens import FIRST_HOLDER, HOLDER, issue_api_token, issue_join_token
from muster_proto.amqp.broker import split_address
from muster_proto.errors import Refused
from muster_proto.fleet.membership import save_enrolment
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key
from muster_proto.runtime.storage import write_file

LOCAL_ACTOR: Final = "the orchestrator's host"


@dataclass(frozen=True)
class AppContext:
    """An opened fleet. Its methods are what the orchestrator's own host may do without a token."""

    settings: Settings
    keys: KeyStore
    database: Database
    cipher: ColumnCipher
    snapshots: SnapshotStore

    @property
    def authority(self) -> Authority:
        return self.keys.authority

    @property
    def ca_file(self) -> Path:
        return self.settings.state_dir / "ca.pem"

    def stale_before(self) -> float:
        return time.time() - self.settings.stale_seconds

    def issue(self, name: str, role: Role | str, folder: Path, hosts: Sequence[str] = ()) -> None:
        """Writes a new identity to a folder, as enrolment would. `name` is without the role."""
        role, key = Role(role), make_key()
        authority = self.authority
        # The broker renews only where `muster broker-keys` runs.
        days = BROKER_DAYS if role is Role.BROKER else self.settings.certificate_days
        with self.database.write() as connection:
            certificate = admit(connection, authority, key.public_key(), role, name, days, hosts=hosts)
            audit.record(connection, LOCAL_ACTOR, "issue", name, role=role.value)
        if role is Role.BROKER:
            Credentials.save(folder, key, certificate, authority.ca)
        elif role is Role.ORCHESTRATOR:
            vouchers = authority.ring.keys[KeyKind.CA].current.vouchers
            Credentials.save(folder, key, certificate, authority.ca, vouchers and certificate + vouchers)
        else:
            save_enrolment(folder, key, authority.enrolment(certificate, role, self.settings.broker))

    def write_broker_files(self, folder: Path) -> None:
        """A new key and certificate for RabbitMQ, good for each of its addresses and for its management API."""
        hosts = [split_address(address)[0] for address in self.settings.broker.addresses]
        hosts += filter(None, [urlsplit(url).hostname for url in self.settings.broker_admins])
        self.issue("main", Role.BROKER, folder, list(dict.fromkeys(hosts)))

    def rotate_pool_secret(self) -> None:
        """The old one stops working at once, and requests that were sealed to it fail."""
        self.keys.change(lambda ring: ring.replace_at_once(KeyKind.POOL), LOCAL_ACTOR, "rotate")

    def join_token(self, uses: int = 1, seconds: float = 3600, role: str = "node") -> str:
        self.keys.refresh()
        with self.database.write() as connection:
            return issue_join_token(connection, self.authority.fingerprint, role, LOCAL_ACTOR, seconds, uses)["token"]

    def write_operator_config(
        self,
        path: Path,
        processes_file: Path | None = None,
        modulepath: Sequence[str | Path] = (),
        holder: str = FIRST_HOLDER,
    ) -> None:
        """Makes an admin token, and a file with which the command line uses it."""
        if not re.fullmatch(HOLDER, holder):
            raise Refused("A person's name has up to 100 letters, digits and _ . @ + -")
        with self.database.write() as connection:
            made = issue_api_token(connection, holder, "admin", LOCAL_ACTOR, may_act=True)
        config: dict[str, object] = {"url": self.settings.operator_url, "token": made["token"]}
        if self.settings.operator_uses_tls and self.settings.operator_certificate is None:
            config["ca"] = self.authority.ca.decode()
        if processes_file is not None:
            config["processes_file"] = str(processes_file.absolute())
        if modulepath:
            config["modulepath"] = [str(Path(folder).absolute()) for folder in modulepath]
        write_file(path, tomli_w.dumps(config, multiline_strings=True).encode())

    def close(self) -> None:
        self.database.close()
