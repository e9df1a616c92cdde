"""Opens a fleet's state, making whatever is not there yet."""

import fcntl
import time
from contextlib import suppress
from typing import Final

from cryptography import x509
from sqlalchemy.exc import DBAPIError

from muster_orchestrator.catalogs.converting import convert_stored_nodes
from muster_orchestrator.context import AppContext
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.certificates import count_certificates, find_certificate
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database, counter, start_counter
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.upper_crls import offer_upper_crls
from muster_orchestrator.trust.authority import SECRETS_FILE, UPPER_CRLS_FILE, Authority
from muster_orchestrator.trust.key_store import KeyStore
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.certificates import Issuer
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.runtime.storage import write_file
from muster_proto.wire.sealing import derive

OWN_NAME: Final = "main"
GENERATION_FILE: Final = "generation"
KEY_MARK: Final = "key mark"


def bootstrap(settings: Settings, issuer: Issuer | None = None) -> AppContext:
    """`issuer` is a CA to adopt at the first start, in place of a new one."""
    folder = settings.state_dir
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with open(folder / "lock", "w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            if not settings.database:
                (folder / "muster.db").touch(0o600)
            database = Database(settings.database_url)
            database.migrate()
            keys = KeyStore(folder, database, _authority(settings, database, issuer))
            _check_same_fleet(settings, database, keys.cipher)
            keys.catch_up()
            convert_stored_nodes(database, keys.cipher)
            _share_upper_crls(settings, database)
            context = AppContext(settings, keys, database, keys.cipher, SnapshotStore(keys.cipher))
            own_credentials(context)
    except OSError as error:
        raise Refused(f"Cannot use {error.filename or folder}: {error.strerror}") from None
    except DBAPIError as error:
        raise Unavailable(f"Cannot open the database: {error.orig}") from None
    return context


def _authority(settings: Settings, database: Database, issuer: Issuer | None) -> Authority:
    if authority := Authority.load(settings.state_dir):
        return authority
    with database.read() as connection:
        if count_certificates(connection):
            raise Refused(
                f"The database holds a fleet, but {settings.state_dir} lacks its keys. "
                f"Copy ca.pem, ca-key.pem and {SECRETS_FILE} from another replica or a backup."
            )
    Authority.create(settings.state_dir, issuer)
    return _authority(settings, database, issuer)


def key_mark(cipher: ColumnCipher) -> int:
    """What ties a database to its keys."""
    return int(cipher.digest("fleet")[:15], 16)


def _check_same_fleet(settings: Settings, database: Database, cipher: ColumnCipher) -> None:
    mark = key_mark(cipher)
    with database.write() as connection:
        start_counter(connection, KEY_MARK, mark)
        if counter(connection, KEY_MARK) != mark:
            raise Refused(f"The keys in {settings.state_dir} belong to another fleet than the database does")


def _share_upper_crls(settings: Settings, database: Database) -> None:
    file = settings.state_dir / UPPER_CRLS_FILE
    if file.exists():
        with database.write() as connection:
            offer_upper_crls(connection, file.read_bytes())


def own_credentials(context: AppContext) -> Credentials:
    """The orchestrator's. They get a new key when they are due, and with each new CA or key of the orchestrator's."""
    folder, authority = context.settings.state_dir / "identity", context.authority
    generation = derive(authority.seal_secret, f"generation {authority.fingerprint}").hex().encode()
    with suppress(Refused, FileNotFoundError):
        held = Credentials.load(folder)
        if (folder / GENERATION_FILE).read_bytes() == generation and not _is_due(context, held):
            if held.ca != authority.ca:
                write_file(folder / "ca.pem", authority.ca, 0o644)
            return Credentials.load(folder)
    context.issue(OWN_NAME, Role.ORCHESTRATOR, folder, context.settings.names)
    write_file(folder / GENERATION_FILE, generation)
    return Credentials.load(folder)


def _is_due(context: AppContext, held: Credentials) -> bool:
    """Whether it is revoked, only a third of its life is left, or `names` has changed."""
    settings = context.settings
    with context.database.read() as connection:
        on_record = find_certificate(connection, held.identity.serial)
    if on_record and on_record["revoked_at"] is not None:
        return True
    extensions = x509.load_der_x509_certificate(held.certificate).extensions
    names = {str(name.value) for name in extensions.get_extension_for_class(x509.SubjectAlternativeName).value}
    left = held.identity.not_after - time.time()
    return not names.issuperset(settings.names) or left <= settings.certificate_days * 86_400 / 3
