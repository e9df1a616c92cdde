"""This release opens what each release has stored or sent, and refuses a format that is newer than its own."""

import base64
import json
import tarfile
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest
from google.protobuf.json_format import ParseDict
from structlog.testing import capture_logs

from muster.local.processes import Processes
from muster_agent.backups import list_backups
from muster_agent.engine.history import History
from muster_agent.engine.lock import disabled_reason
from muster_agent.errors import ResourceError, RunRefusedError
from muster_agent.service.last_good import LastGood
from muster_agent.service.orders import Orders
from muster_agent.service.spool import Spool
from muster_orchestrator.backup.restoring import restore
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.bus.decoding import run_of
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.code.blobs import read_blob
from muster_orchestrator.inventory.exports import read_exports
from muster_orchestrator.inventory.reports import read_report
from muster_orchestrator.jobs.store import find_job, options_of
from muster_orchestrator.settings import Settings
from muster_orchestrator.trust.authority import Authority
from muster_orchestrator.trust.members import require_member
from muster_orchestrator.trust.tokens import authenticate
from muster_proto import messages
from muster_proto.envelope import Post
from muster_proto.errors import Refused
from muster_proto.keeper import StateKeeper
from muster_proto.membership import load_membership
from muster_proto.packing import pack, unpack
from muster_proto.sealing import SealKey
from muster_proto.snapshot import Manifest
from tests.support.ledger import Ledger

FIXTURES = sorted(Path(__file__).parent.glob("*.tar.xz"))


def extract(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data") if hasattr(tarfile, "data_filter") else opened.extractall(folder)


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path):
    """A release's files. The backup, unpacked, is an orchestrator's state folder."""
    extract(request.param, tmp_path)
    extract(tmp_path / "backup.tar", tmp_path / "orchestrator")
    return tmp_path


def notes(release):
    return json.loads((release / "notes.json").read_text())


def worker_post(release):
    membership = load_membership(release / "worker" / "identity")
    return Post(membership.credentials, SealKey(membership.pool_secret))


def fleet_state(release):
    return StateKeeper(release / "worker" / "fleet-state.json", worker_post(release), bytes).fleet


def test_this_release_has_a_fixture():
    assert f"{version('muster')}.tar.xz" in [path.name for path in FIXTURES]


@pytest.mark.parametrize("way", ["orchestrator", "restored"])
def test_its_database_opens_in_place_and_from_a_backup(release, way):
    settings = Settings(state_dir=release / way)
    if way == "restored":
        with (release / "backup.tar").open("rb") as backup:
            restore(settings, backup)
    with closing(bootstrap(settings)) as site:
        ledger, vault = Ledger(site), site.vault
        assert ledger.read(authenticate, notes(release)["token"]).role == "admin"
        assert ledger.read(require_member, load_membership(release / "agent" / "identity").credentials.identity)
        assert ledger.select("facts.os.family = Debian and resource = Notify[hello] and drift > 0") == ["web1"]
        assert ledger.select("trusted.pp_role = database and frozen = true") == ["db1"]
        assert ledger.read(read_content, vault, "web1").secrets == ["hunter2"]
        assert [each["certname"] for each in ledger.read(read_exports, vault, "Host")] == ["web1"]
        assert ledger.read(read_report, vault, 1)["resources"][0]["cause"] == "drift"
        assert options_of(ledger.read(find_job, 1)).noop
        deployed = ledger.state().environments["production"]
        manifest = ledger.read(site.snapshots.require, deployed)
        assert manifest.version == deployed
        assert ledger.read(read_blob, vault, manifest.files["manifests/site.pp"].digest) == b"notify { 'hello': }"
        assert ledger.report("web1").report == 2


def test_its_agents_and_workers_state_opens(release):
    agent, sent = release / "agent", []
    orders, history = Orders(agent / "orders.json"), History(str(agent))
    assert (orders.state.number, orders.state.frozen, orders.state.revoked) == (7, True, ["ab"])
    assert orders.cancel("done", 0) == messages.CommandAck.FINISHED
    assert unpack(LastGood(agent / "catalog.json").load().catalog.document)["catalog"]["name"] == "web1"
    Spool(agent / "spool").empty(sent.append)
    assert [run_of("web1", report).counts["changed"] for report in sent] == [1]
    assert history.cause("Notify[hello]", history.fingerprint("desired"), repeats=False) == "drift"
    assert disabled_reason(agent) == "moving disks"
    assert [Path(each.path).name for each in list_backups(str(agent))] == ["motd"]
    assert fleet_state(release).version("production", "web1") == "v"


def test_each_kind_of_its_messages_reads_as_it_was_written(release, monkeypatch):
    noted, post = notes(release), worker_post(release)
    monkeypatch.setattr(time, "time", lambda: noted["made_at"])
    assert len(noted["messages"]) > 20
    for sample in noted["messages"]:
        kind = getattr(messages, sample["kind"])
        assert post.read(base64.b64decode(sample["envelope"]), kind).message == ParseDict(sample["fields"], kind())


def make_newer(path):
    record = json.loads(path.read_text())
    record["format" if "format" in record else "version"] = 99
    path.write_text(json.dumps(record))


OPENERS = {
    "orchestrator/secrets.json": lambda release: Authority.load(release / "orchestrator"),
    "agent/identity/fleet.json": lambda release: load_membership(release / "agent" / "identity"),
    "agent/orders.json": lambda release: Orders(release / "agent" / "orders.json"),
    "agent/state.json": lambda release: History(str(release / "agent")),
    "agent/backups.jsonl": lambda release: list_backups(str(release / "agent")),
    "worker/fleet-state.json": fleet_state,
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_newer_file_is_refused_by_its_name(release, name):
    make_newer(release / name)
    with pytest.raises((Refused, RunRefusedError, ResourceError), match=f"{Path(name).name}.*(newer|later)"):
        OPENERS[name](release)


def test_an_agent_sets_aside_a_newer_catalog_or_report_and_stays_disabled(release):
    agent, sent = release / "agent", []
    for path in (agent / "catalog.json", agent / "disabled.json", *(agent / "spool").iterdir()):
        make_newer(path)
    with capture_logs() as logs:
        assert LastGood(agent / "catalog.json").load() is None
        Spool(agent / "spool").empty(sent.append)
    assert ["from a newer muster" in line["reason"] for line in logs] == [True, True]
    assert (sent, [path.suffix for path in (agent / "spool").iterdir()]) == ([], [".unreadable"])
    assert disabled_reason(agent)


def test_a_newer_manifest_report_or_list_of_processes_is_refused(tmp_path):
    (tmp_path / "processes.json").write_text('[{"format": 99}]')
    for opening in (
        lambda: Manifest.decode(b'{"format": 99}'),
        lambda: run_of("web1", messages.Report(run_id="run", details=pack({"version": 99}))),
        lambda: Processes(tmp_path),
    ):
        with pytest.raises(Refused, match="newer muster"):
            opening()
