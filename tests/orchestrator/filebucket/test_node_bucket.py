import hashlib
import io
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select, update

from muster_model.filebucket import BackupName
from muster_orchestrator.backup.restoring import restore
from muster_orchestrator.backup.saving import back_up
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.filebucket.backups import Backups
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.store.tables import bucket_files, nodes
from muster_orchestrator.trust.members import retire_node
from muster_proto.errors import NotFound, Refused, TooLarge
from tests.support.ledger import Ledger

MIB = 2**20


def named(content, path="/etc/shadow"):
    return BackupName("sha256", hashlib.sha256(content).hexdigest(), path)


def ask(ledger, node, method, *arguments):
    with ledger.context.database.write() as connection:
        return method(NodeBucket(connection, ledger.context.cipher, node), *arguments)


def store(ledger, node, content, path="/etc/shadow", quota=0):
    ask(ledger, node, NodeBucket.store, named(content, path), content, quota)


def paths(ledger):
    with ledger.context.database.write() as connection:
        listed = Backups(connection, ledger.context.cipher, "tester").page(None, None, PageRequest())
    return sorted(backup.path for backup in listed.items)


def let_days_pass(ledger, days):
    with ledger.context.database.write() as connection:
        connection.execute(update(bucket_files).values(at=bucket_files.c.at - days * DAY))
        connection.execute(update(nodes).values(enrolled_at=nodes.c.enrolled_at - days * DAY))


@pytest.fixture(autouse=True)
def enrolled(ledger):
    ledger.enrol("web", "db")


def test_a_node_reads_back_only_what_it_stored(ledger):
    store(ledger, "web", b"hunter2")
    assert ask(ledger, "web", NodeBucket.fetch, named(b"hunter2", "")) == b"hunter2"
    assert not ask(ledger, "web", NodeBucket.holds, named(b"hunter2", "/etc/other"))
    assert not ask(ledger, "db", NodeBucket.holds, named(b"hunter2", ""))
    with pytest.raises(NotFound):
        ask(ledger, "db", NodeBucket.fetch, named(b"hunter2"))


def test_a_node_inherits_nothing_from_a_retired_one_of_its_name(ledger):
    store(ledger, "web", b"hunter2")
    ledger.write(retire_node, ledger.context.cipher, "web")
    ledger.enrol("web")
    assert not ask(ledger, "web", NodeBucket.holds, named(b"hunter2"))
    assert paths(ledger) == ["/etc/shadow"]
    store(ledger, "web", b"hunter2")
    assert ask(ledger, "web", NodeBucket.holds, named(b"hunter2"))


def test_the_database_holds_no_content_checksum_or_path_in_the_clear(ledger):
    store(ledger, "web", b"hunter2")
    row = repr(ledger.read(lambda connection: connection.execute(select(bucket_files)).one()._asdict()))
    assert [word for word in ("hunter2", "shadow", named(b"hunter2").checksum) if word in row] == []


def test_content_that_does_not_have_its_checksum_is_refused(ledger):
    with pytest.raises(Refused, match="does not have the checksum"):
        ask(ledger, "web", NodeBucket.store, named(b"one"), b"another", 0)
    assert paths(ledger) == []


def test_a_full_quota_drops_the_oldest_but_never_the_last_days(ledger):
    for path in ("/oldest", "/old"):
        store(ledger, "web", bytes(MIB), path, 3 * MIB)
        let_days_pass(ledger, 2)
    store(ledger, "db", bytes(3 * MIB), "/of-db", 3 * MIB)
    store(ledger, "web", bytes(2 * MIB), "/new", 3 * MIB)
    with pytest.raises(TooLarge, match="3 MiB of the setting filebucket"):
        store(ledger, "web", bytes(2 * MIB), "/too-much", 3 * MIB)
    assert paths(ledger) == ["/new", "/of-db", "/old"]


def test_retention_counts_from_the_last_time_that_a_file_was_backed_up(ledger):
    store(ledger, "web", b"a", "/again")
    store(ledger, "web", b"a", "/once")
    let_days_pass(ledger, 91)
    assert ask(ledger, "web", NodeBucket.holds, named(b"a", "/again"))
    list(apply_retention(ledger.context, time.time()))
    assert paths(ledger) == ["/again"]


def test_replicas_that_store_one_file_at_once_keep_one_copy(ledger):
    with closing(bootstrap(ledger.context.settings)) as second, ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda replica: store(replica, "web", b"same"), [ledger, Ledger(second)] * 3))
    assert paths(ledger) == ["/etc/shadow"]


def test_a_backup_of_the_fleet_carries_the_filebucket(ledger, tmp_path):
    store(ledger, "web", b"\0\xff")
    archive, elsewhere = io.BytesIO(), Settings(state_dir=tmp_path / "restored")
    back_up(ledger.context.settings, archive)
    restore(elsewhere, io.BytesIO(archive.getvalue()))
    with closing(bootstrap(elsewhere)) as restored:
        assert ask(Ledger(restored), "web", NodeBucket.fetch, named(b"\0\xff")) == b"\0\xff"


@pytest.mark.parametrize("context", ["sqlite"], indirect=True)
def test_the_first_releases_database_gains_a_filebucket_for_its_nodes(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "releases/0.1.0.tar.xz") as release:
        backup = next(member for member in release if member.name.endswith("backup.tar"))
        restore(Settings(state_dir=tmp_path / "old"), release.extractfile(backup))
    with closing(bootstrap(Settings(state_dir=tmp_path / "old"))) as migrated:
        store(Ledger(migrated), "web1", b"old")
        assert ask(Ledger(migrated), "web1", NodeBucket.fetch, named(b"old")) == b"old"


def test_a_secret_backup_is_listed_without_its_checksum_and_can_be_fetched(ledger):
    ledger.enrol("vault")
    name = BackupName("sha256", hashlib.sha256(b"hunter2").hexdigest(), "/etc/app.conf", secret=True)
    ask(ledger, "vault", NodeBucket.store, name, b"hunter2", 0)
    with ledger.context.database.write() as connection:
        backups = Backups(connection, ledger.context.cipher, "tester")
        (listed,) = backups.page("vault", None, PageRequest()).items
        assert (listed.checksum, backups.content(listed.id)) == ("[hidden]", b"hunter2")
