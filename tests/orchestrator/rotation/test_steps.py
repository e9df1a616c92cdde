"""The steps of a rotation, on both databases and with no broker."""

import io
import shutil
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from sqlalchemy import JSON, Boolean, LargeBinary, insert, select

from muster_orchestrator.backup.restoring import restore
from muster_orchestrator.backup.saving import back_up
from muster_orchestrator.bootstrap import bootstrap, own_credentials
from muster_orchestrator.inventory.history import read_report
from muster_orchestrator.inventory.workers import note_worker
from muster_orchestrator.rotation import steps
from muster_orchestrator.rotation.holders import find_holders
from muster_orchestrator.rotation.replica import ReplicaKeys
from muster_orchestrator.settings import Settings
from muster_orchestrator.store import replicas, resealing
from muster_orchestrator.store.database import StaleKeys
from muster_orchestrator.store.key_holders import note_holder
from muster_orchestrator.store.tables import metadata
from muster_orchestrator.trust import key_store
from muster_orchestrator.trust.authority import SECRETS_FILE, Authority
from muster_orchestrator.trust.keyring import KeyKind, Stage
from muster_proto.errors import Conflict, Unavailable
from muster_proto.messages import WorkerPresence
from tests.support.ledger import Ledger

STORAGE, POOL, ORCHESTRATOR = KeyKind.STORAGE, KeyKind.POOL, KeyKind.ORCHESTRATOR


def stage(context, *kinds):
    context.keys.change(lambda ring: ring.stage(kinds), "test", "rotate keys")


def settle(*contexts):
    """What the replicas' threads would do in a while."""
    for _ in range(3):
        for context in contexts:
            context.keys.refresh()
            context.keys.announce(context.authority.ring.revision, own_credentials(context).identity.serial)
        for context in contexts:
            list(steps.advance(context))


def retire(context, *kinds, force=False):
    steps.retire(context, kinds, "test", force=force, settle=lambda: None)


def rotate(context, *kinds):
    stage(context, *kinds)
    settle(context)
    retire(context, *kinds, force=True)


def stage_of(context, kind):
    return context.authority.ring.keys[kind].stage


def holders(context, kind):
    return [holder.name for holder in find_holders(context, context.authority.ring, kind)]


@pytest.fixture
def start_replica(context, tmp_path):
    """Each has the keys that the fleet started with, or those that it was last left with."""
    first = shutil.copytree(context.settings.state_dir, tmp_path / "first", ignore=shutil.ignore_patterns("muster.db*"))

    def start(name="replica"):
        if not (tmp_path / name).exists():
            shutil.copytree(first, tmp_path / name)
        settings = replace(context.settings, state_dir=tmp_path / name, database=context.settings.database_url)
        return stack.enter_context(closing(bootstrap(settings)))

    with ExitStack() as stack:
        yield start


def sample_row(table, number, cipher):
    def sample(column):
        kind = getattr(column.type, "impl_instance", column.type)
        if isinstance(kind, LargeBinary):
            return cipher.seal([str(column), number], str(column))
        if hasattr(column.type, "kind"):
            return next(iter(column.type.kind))
        if isinstance(kind, Boolean | JSON):
            return False
        return number if kind.python_type in (int, float) else f"text {number}"

    return {column.name: sample(column) for column in table.c}


def test_every_encrypted_column_of_the_schema_moves_to_the_new_storage_key(context, monkeypatch):
    monkeypatch.setattr(resealing, "ROWS_A_STEP", 2)
    columns = [column for table in metadata.sorted_tables for column in table.c]
    binary = [column for column in columns if isinstance(column.type, LargeBinary)]
    assert [str(column) for column in binary if column.info.get("plain")] == ["upper_crls.pem"]
    assert [str(column) for column in columns if "sealed" in column.name and column not in set(binary)] == []
    with context.database.write() as connection:
        for table in {column.table for column in binary}:
            connection.execute(insert(table), [sample_row(table, number, context.cipher) for number in range(1, 6)])
    for _ in range(2):
        earlier = context.cipher.seal("kept aside", "place")
        rotate(context, STORAGE)
        with pytest.raises(Unavailable, match="storage key"):
            context.cipher.open(earlier, "place")
    with context.database.read() as connection:
        for column in set(binary) - {metadata.tables["upper_crls"].c.pem}:
            opened = [context.cipher.open(value, str(column)) for value in connection.scalars(select(column))]
            assert sorted(opened) == [[str(column), number] for number in range(1, 6)]


def test_the_storage_key_is_not_retired_while_a_value_needs_it_even_by_force(ledger):
    context = ledger.context
    ledger.enrol("web1")
    ledger.report("web1")
    stage(context, STORAGE)
    context.keys.change(lambda ring: ring.switch([STORAGE]), "test", "switch keys")
    with pytest.raises(Conflict, match="still needed by the database"):
        retire(context, STORAGE, force=True)
    assert ledger.read(read_report, context.cipher, 1)["node"] == "web1"


def test_a_new_pool_secret_waits_for_workers_and_the_old_one_for_nodes(ledger):
    context = ledger.context
    ledger.enrol("web1")
    ledger.write(note_worker, "worker:one", WorkerPresence(instance="a"), 2e10)
    stage(context, POOL)
    staged = context.authority.ring
    stage(context, POOL)
    settle(context)
    assert (context.authority.ring, holders(context, POOL)) == (staged, ["worker:one"])
    with pytest.raises(Conflict, match=r"not in use yet\. It waits for worker:one"):
        retire(context, POOL, force=True)
    ledger.write(note_holder, "worker:one", "a", staged.revision)
    settle(context)
    assert context.authority.pool_secret == staged.keys[POOL].staged.secret
    ledger.write(note_holder, "worker:one", "a", context.authority.ring.revision)
    with pytest.raises(Conflict, match="still held by web1"):
        retire(context, POOL)
    ledger.write(note_holder, "web1", "", context.authority.ring.revision)
    retire(context, POOL)
    assert context.authority.ring.secrets_of(POOL) == [staged.keys[POOL].staged.secret]


def test_replicas_hand_each_other_the_keys_and_a_switch_waits_for_all(context, start_replica):
    other = start_replica()
    settle(context, other)
    stage(context, STORAGE, ORCHESTRATOR)
    settle(context)
    assert holders(context, STORAGE) == [other.keys.name]
    settle(context, other)
    assert stage_of(other, STORAGE) is Stage.SWITCHED
    assert Authority.load(other.settings.state_dir) == Authority.load(context.settings.state_dir)


def test_a_replica_that_was_off_is_refused_clearly_when_none_can_hand_it_the_keys(context, start_replica, monkeypatch):
    monkeypatch.setattr(key_store, "CATCH_UP_SECONDS", 0)
    rotate(context, STORAGE)
    with pytest.raises(StaleKeys, match=f"copy {SECRETS_FILE}"):
        start_replica()


def test_a_replica_with_retired_keys_gets_no_parcel_and_stores_nothing(context, start_replica, monkeypatch):
    other = start_replica()
    rotate(context, STORAGE)
    other.keys.announce(0, "")
    context.keys.announce(context.authority.ring.revision, "another")
    assert Ledger(context).read(replicas.find_parcel, other.keys.name) is None
    monkeypatch.setattr(key_store, "UNCONFIRMED_SECONDS", 0)
    with pytest.raises(StaleKeys):
        Ledger(other).enrol("web1")


def test_a_step_that_reached_the_file_and_not_the_database_is_published_at_the_next_start(ledger):
    context = ledger.context
    staged = context.authority.ring.stage([POOL])
    Authority(staged).save(context.settings.state_dir)
    with closing(bootstrap(context.settings)) as restarted:
        assert Ledger(restarted).state().keys_revision == staged.revision


def test_retiring_the_orchestrators_keys_revokes_the_certificate_that_it_had(ledger):
    keys = ReplicaKeys(ledger.context)
    before = keys.codec.credentials.identity
    rotate(ledger.context, ORCHESTRATOR)
    keys.keep_current()
    assert keys.codec.credentials.identity.key != before.key
    assert ledger.state().revoked_services == [before.serial]


@pytest.mark.parametrize("made", ["before", "during", "after"])
@pytest.mark.slow
def test_a_backup_from_any_stage_opens_by_itself_and_beside_the_newest_keys(ledger, tmp_path, made):
    context, backups = ledger.context, {when: io.BytesIO() for when in ("before", "during", "after")}
    ledger.enrol("web1")
    ledger.report("web1")
    back_up(context.settings, backups["before"])
    stage(context, STORAGE, POOL)
    context.keys.change(lambda ring: ring.switch([STORAGE]), "test", "switch keys")
    ledger.report("web1")
    back_up(context.settings, backups["during"])
    rotate(context, STORAGE, POOL)
    back_up(context.settings, backups["after"])
    shutil.copytree(context.settings.state_dir, tmp_path / "kept", ignore=shutil.ignore_patterns("muster.db*"))
    for folder in ("empty", "kept"):
        settings = Settings(state_dir=tmp_path / folder)
        restore(settings, io.BytesIO(backups[made].getvalue()))
        with closing(bootstrap(settings)) as restored:
            settle(restored)
            retire(restored, STORAGE)
            assert Ledger(restored).read(read_report, restored.cipher, 1)["node"] == "web1"
            assert (restored.authority.pool_secret == context.authority.pool_secret) == (
                folder == "kept" or made != "before"
            )
