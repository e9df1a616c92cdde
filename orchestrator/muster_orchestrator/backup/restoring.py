"""Fills an empty database from a backup, and makes it safe for a fleet that has lived on since."""

import fcntl
import os
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Final

from sqlalchemy import Connection, delete, inspect, select
from sqlalchemy.exc import DBAPIError

from muster_model.states import JobState
from muster_orchestrator.backup.archive import DATABASE_FILE, KEY_FILES, read_archive
from muster_orchestrator.backup.rows import copy_rows
from muster_orchestrator.context import LOCAL_ACTOR
from muster_orchestrator.fleet_state import note_change, queue_node_states
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.inventory.nodes import EVERY_NODE, active_nodes
from muster_orchestrator.jobs.store import running_jobs, stop_job
from muster_orchestrator.runbooks.runs import cancel_run, running_runs
from muster_orchestrator.settings import Settings
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import Database, counter, lock, set_counter
from muster_orchestrator.store.job_nodes import skip_open_nodes
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.authority import Authority
from muster_proto.errors import Conflict, Unavailable
from muster_proto.runtime.storage import write_file

REASON: Final = "The orchestrator was restored from a backup"


@dataclass(frozen=True)
class Restored:
    """What a restore brought back."""

    made_at: float
    ca_fingerprint: str
    nodes: int
    cancelled_jobs: int


def restore(settings: Settings, source: IO[bytes], *, frozen: bool = False) -> Restored:
    """It overwrites no fleet, and one that fails can simply be tried again."""
    state = settings.state_dir
    state.mkdir(0o700, parents=True, exist_ok=True)
    with open(state / "lock", "w") as lock_file, tempfile.TemporaryDirectory(prefix=".restore-", dir=state) as name:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        folder = Path(name)
        made_at = read_archive(source, folder)
        authority, present = Authority.load(folder), Authority.load(state)
        assert authority is not None
        if present and present.ring.digest_key != authority.ring.digest_key:
            raise Conflict(f"{state} holds the keys of another fleet. Move it away, or name another state_dir.")
        try:
            nodes, cancelled = _fill(settings, folder, made_at, frozen)
        except DBAPIError as error:
            raise Unavailable(f"Cannot fill the database: {error.orig}") from None
        finally:
            _give_to_owner(state)
    return Restored(made_at, authority.fingerprint, nodes, cancelled)


def _fill(settings: Settings, folder: Path, made_at: float, frozen: bool) -> tuple[int, int]:
    with closing(Database(f"sqlite:///{folder / DATABASE_FILE}")) as saved:
        saved.migrate()
        if not settings.database:
            (settings.state_dir / DATABASE_FILE).touch(0o600)
        with closing(Database(settings.database_url)) as database:
            with database.read() as connection:
                _check_is_empty(connection)
            database.migrate()
            with saved.read() as source, database.write() as target:
                lock(target, "migration")
                _check_is_empty(target)
                copy_rows(source, target)
                cancelled = _cancel_jobs(target)
                _catch_up(target, frozen)
                audit.record(target, LOCAL_ACTOR, "restore", "backup", made_at=made_at, frozen=frozen)
                nodes = len(active_nodes(target))
                # Before the commit: keys without rows can be restored over, and rows without keys could not.
                _write_keys(folder, settings.state_dir)
    return nodes, cancelled


def _check_is_empty(connection: Connection) -> None:
    """Every fleet has counters, in any format of the database, so this needs no migration first."""
    if inspect(connection).has_table(tables.counters.name) and connection.scalar(select(tables.counters).limit(1)):
        raise Conflict("The database already holds a fleet. Restore into an empty one.")


def _cancel_jobs(connection: Connection) -> int:
    """They have most likely ended since, and nodes forget a job after a day, so they would run it again."""
    running = running_jobs(connection)
    for job in running:
        stop_job(connection, job, JobState.CANCELLED, REASON)
        skip_open_nodes(connection, job, REASON, time.time())
    for run in running_runs(connection):
        cancel_run(connection, run, REASON)
    return len(running)


def _catch_up(connection: Connection, frozen: bool) -> None:
    # Workers keep their copies of exports until they see a higher revision, and they may have seen later ones.
    revision = max(counter(connection, "exports") + 1, int(time.time() * 1000))
    set_counter(connection, "exports", revision)
    connection.execute(delete(tables.sessions))
    connection.execute(delete(tables.replicas))
    note_change(connection)
    if frozen:
        freeze(connection, [EVERY_NODE], REASON, LOCAL_ACTOR)
        queue_node_states(connection, active_nodes(connection))


def _write_keys(folder: Path, state: Path) -> None:
    """The fleet's own keys stay if they are newer than the backup's, and gain the storage key that opens its rows."""
    saved, present = Authority.load(folder), Authority.load(state)
    assert saved is not None
    if present is None or present.ring.revision < saved.ring.revision:
        for name, mode in KEY_FILES.items():
            if (folder / name).exists():
                write_file(state / name, (folder / name).read_bytes(), mode)
    elif (ring := present.ring.able_to_open(saved.ring)) != present.ring:
        Authority(ring).save(state)


def _give_to_owner(state: Path) -> None:
    """Root may be restoring for the service's own user."""
    if os.geteuid() == 0:
        owner = state.stat()
        for name in (*KEY_FILES, DATABASE_FILE, "lock"):
            if os.path.lexists(state / name):
                os.chown(state / name, owner.st_uid, owner.st_gid, follow_symlinks=False)
