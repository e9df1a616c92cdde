import io
import tarfile
import threading
import time
from contextlib import closing
from dataclasses import replace

import orjson
import pytest
from click.testing import CliRunner
from cryptography import x509
from sqlalchemy import func, select, text

from muster.main import main
from muster_orchestrator.backup.restoring import restore
from muster_orchestrator.backup.saving import back_up
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, find_job
from muster_orchestrator.settings import Settings
from muster_orchestrator.store import tables
from muster_orchestrator.store.blobs import read_blob
from muster_orchestrator.trust import members
from muster_proto.errors import Refused
from muster_proto.pki.identity import Role, identity_of
from muster_proto.pki.keys import make_key
from tests.support.ledger import Ledger, changed, resource

on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


def saved(context):
    output = io.BytesIO()
    back_up(context.settings, output)
    return output.getvalue()


def rows_of(context):
    with context.database.read() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in tables.metadata.tables.items()
        }


@pytest.fixture
def elsewhere(tmp_path):
    return Settings(state_dir=tmp_path / "restored")


@pytest.fixture
def lived_in(ledger):
    ledger.enrol("web1", "web2", pp_role="web")
    ledger.deploy({"manifests/site.pp": "notify { 'é': }"})
    ledger.compile("web1", [resource("File", "/a")], exports=[resource("Host", "web1")], facts={"cpus": 2.5})
    ledger.report("web1", "changed", [changed("File[/a]", "drift")])
    ledger.context.join_token()
    return ledger


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_fleet_moves_whole_between_databases_and_goes_on(lived_in, elsewhere, target, request):
    context, before, old_state = lived_in.context, rows_of(lived_in.context), lived_in.state()
    if target == "postgresql":
        elsewhere = replace(elsewhere, database=request.getfixturevalue("postgres").new_database())
    assert restore(elsewhere, io.BytesIO(saved(context))).nodes == 2
    assert (elsewhere.state_dir / "ca-key.pem").stat().st_mode & 0o777 == 0o600
    with closing(bootstrap(elsewhere)) as restored:
        ledger, after = Ledger(restored), rows_of(restored)
        grown = {"audit", "certificates"}
        assert {name for name in before if before[name] != after[name]} <= {*grown, "counters", "fleet_state"}
        assert all(row in after[name] for name in grown for row in before[name])
        assert (restored.authority.ca, restored.authority.pool_secret) == (
            context.authority.ca,
            context.authority.pool_secret,
        )
        state = ledger.state()
        (entry,) = ledger.read(restored.snapshots.require, state.environments["production"]).files.values()
        assert ledger.read(read_blob, restored.cipher, entry.digest).decode() == "notify { 'é': }"
        assert ledger.read(read_content, restored.cipher, "web1").exports == [resource("Host", "web1")]
        assert state.number > old_state.number
        assert state.exports_revision > old_state.exports_revision + 10**6
        assert (ledger.report("web2").report, ledger.deploy({"manifests/site.pp": ""})["id"]) == (2, 2)


def test_a_backup_holds_one_moment_while_reports_pour_in(lived_in, tmp_path):
    stop = threading.Event()

    def pour():
        while not stop.wait(0.002):
            lived_in.report("web1")

    pouring = threading.Thread(target=pour)
    pouring.start()
    try:
        backups = [saved(lived_in.context) for _ in range(3)]
    finally:
        stop.set()
        pouring.join()
    counts = set()
    for number, backup in enumerate(backups):
        settings = Settings(state_dir=tmp_path / str(number))
        restore(settings, io.BytesIO(backup))
        with closing(bootstrap(settings)) as context, context.database.read() as connection:
            reports = connection.scalar(select(func.count()).select_from(tables.reports))
            assert connection.scalar(select(func.max(tables.nodes.c.report))) == reports
            assert connection.scalar(select(func.sum(tables.activity.c.unchanged))) == reports - 1
            counts.add(reports)
    assert len(counts) > 1


@on_sqlite
def test_a_job_that_was_running_is_not_run_again_and_the_fleet_can_come_back_frozen(lived_in, elsewhere):
    job = lived_in.write(create_job, "*", ["web1", "web2"], Options(batch="1"), "tester")
    assert step(lived_in.context, job, time.time(), 0).commands
    assert restore(elsewhere, io.BytesIO(saved(lived_in.context)), frozen=True).cancelled_jobs == 1
    with closing(bootstrap(elsewhere)) as context:
        assert step(context, job, time.time() + 60, 0).commands == []
        assert Ledger(context).read(find_job, job)["state"] == "cancelled"
        assert list(Ledger(context).state().frozen) == ["*"]


@on_sqlite
def test_a_node_that_renewed_after_the_backup_can_renew_again_until_it_is_retired(ledger, elsewhere):
    context, key = ledger.context, make_key().public_key()
    ledger.write(members.admit, context.authority, key, Role.NODE, "web1", 90)
    backup = saved(context)
    later = identity_of(
        x509.load_pem_x509_certificate(ledger.write(context.authority.sign, key, Role.NODE, "web1", 90))
    )
    restore(elsewhere, io.BytesIO(backup))
    with closing(bootstrap(elsewhere)) as restored:
        assert Ledger(restored).write(members.renew, restored.authority, later, 90)
        Ledger(restored).write(members.retire_node, restored.cipher, "web1")
        with pytest.raises(Refused, match="revoked"):
            Ledger(restored).read(members.require_member, later)


def test_a_restore_overwrites_no_fleet(lived_in, elsewhere):
    context, before = lived_in.context, rows_of(lived_in.context)
    with pytest.raises(Refused, match="already holds a fleet"):
        restore(context.settings, io.BytesIO(saved(context)))
    bootstrap(elsewhere).close()
    with pytest.raises(Refused, match="keys of another fleet"):
        restore(elsewhere, io.BytesIO(saved(context)))
    with pytest.raises(Refused, match="belong to another fleet"):
        back_up(replace(elsewhere, database=context.settings.database_url), io.BytesIO())
    assert rows_of(context) == before


def repacked(backup, changes):
    output = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(backup)) as old, tarfile.open(fileobj=output, mode="w") as new:
        for name, content in ({each.name: old.extractfile(each).read() for each in old} | changes).items():
            if content is not None:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))
    return output.getvalue()


@on_sqlite
def test_a_damaged_or_newer_backup_is_refused_and_a_good_one_can_follow(context, elsewhere):
    backup = saved(context)
    with context.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '99'"))
    for words, content in (
        ("not a file from", b""),
        ("not a file from", b"\xef\xbb\xbfhello\r\n" * 200),
        ("cut short", backup[: len(backup) // 2]),
        ("lacks secrets.json", repacked(backup, {"secrets.json": None})),
        ("wrong digest", repacked(backup, {"ca.pem": b"other"})),
        ("holds '../escaped'", repacked(backup, {"../escaped": b"x"})),
        ("malformed", repacked(backup, {"backup.json": b"[]"})),
        ("format 2, from a newer muster", repacked(backup, {"backup.json": orjson.dumps({"format": 2})})),
        ("format 99, from a newer muster", saved(context)),
    ):
        with pytest.raises(Refused, match=words):
            restore(elsewhere, io.BytesIO(content))
        assert [path.name for path in elsewhere.state_dir.iterdir()] == ["lock"]
    assert restore(elsewhere, io.BytesIO(backup)).ca_fingerprint == context.authority.fingerprint


@on_sqlite
def test_the_commands_write_a_private_file_or_a_stream_and_read_either(context, tmp_path):
    def muster(*arguments, state=context.settings.state_dir, **given):
        variables = {"MUSTER_STATE_DIR": str(state), "MUSTER_CONFIG": str(tmp_path / "operator.toml")}
        return CliRunner().invoke(main, list(map(str, arguments)), env=variables, catch_exceptions=False, **given)

    (tmp_path / "orchestrator.toml").touch()
    file = tmp_path / "out" / "fleet.tar"
    assert "There is no folder" in muster("backup", file).stderr
    file.parent.mkdir()
    assert "holds no fleet" in muster("backup", file, state=tmp_path / "none").stderr
    assert muster("backup", file).exit_code == 0
    assert [(path.name, path.stat().st_mode & 0o777) for path in file.parent.iterdir()] == [("fleet.tar", 0o600)]
    assert "exists" in muster("backup", file).stderr
    assert context.authority.fingerprint in muster("restore", file, state=tmp_path / "a").stdout
    stream = muster("backup", "-").stdout_bytes
    assert "muster thaw" in muster("restore", "-", "--freeze", state=tmp_path / "b", input=stream).stdout
