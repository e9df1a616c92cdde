"""Saves what this release stores and sends, for every later one to open: `python -m tests.releases.make_fixture`.

Run it once for each release, and never change a released file. Its keys are made here and belong to no fleet.
"""

import base64
import hashlib
import json
import tarfile
import tempfile
import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from muster_agent.backups import store
from muster_agent.engine.history import History
from muster_agent.engine.lock import disable
from muster_agent.machine.files import Entry
from muster_agent.machine.system import System
from muster_agent.service.journal import JobJournal
from muster_agent.service.last_good import CachedCatalog, LastGood
from muster_agent.service.spool import Spool
from muster_model.actions import Command, Result
from muster_model.filebucket import BackupName
from muster_model.runbooks import FindNodes, Finish, Invocation, Message, Question
from muster_orchestrator.actions.orders import claim_order
from muster_orchestrator.actions.output import store_progress
from muster_orchestrator.actions.results import store_result
from muster_orchestrator.backup.saving import back_up
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.jobs.acting import NewAction, start_action
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, require_job
from muster_orchestrator.runbooks import runs
from muster_orchestrator.runbooks.journal import Journal
from muster_orchestrator.settings import Settings
from muster_orchestrator.trust.tokens import authenticate, create_token
from muster_proto import messages
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import FOREVER, POOL, SENDERS, EnvelopeCodec
from muster_proto.wire.packing import pack
from muster_proto.wire.sealing import SealKey
from tests.releases.replies import api, replies
from tests.support.broker import issue
from tests.support.ledger import Ledger, changed, resource

CATALOG = {"name": "web1", "resources": [resource("Notify", "hello", message="hunter2")], "edges": []}
SAMPLES = {str: "é", bytes: b"\0\xff", bool: True, int: 1, float: 1.5}


def fill_store(ledger):
    """Gives an API token."""
    ledger.enrol("db1", pp_role="database")
    ledger.deploy({"manifests/site.pp": "notify { 'hello': }"})
    told = {"exports": [resource("Host", "web1")], "secrets": ["hunter2"], "files": ["manifests/site.pp"]}
    ledger.compile("web1", CATALOG["resources"], facts={"os": {"family": "Debian"}}, **told)
    ledger.report("web1", "changed", [changed("Notify[hello]", "drift")])
    ledger.write(create_job, "web1", ["web1"], Options(noop=True), "admin")
    ledger.write(freeze, ["db1"], "moving disks", "admin")
    content = b"old\n"
    with ledger.context.database.write() as connection:
        name = BackupName("sha256", hashlib.sha256(content).hexdigest(), "/etc/motd")
        NodeBucket(connection, ledger.context.cipher, "web1").store(name, content, quota=0)
    return ledger.write(create_token, "api", "admin", "admin", "admin", may_act=True)["token"]


def fill_actions(ledger, caller):
    cipher = ledger.context.cipher
    job = ledger.write(start_action, cipher, caller, NewAction("web1", ["web1"], Command("uptime")))
    key = ledger.read(require_job, job)["key"]
    step(ledger.context, job, time.time(), time.time())
    ledger.write(claim_order, cipher, key, "web1")
    ledger.write(store_progress, cipher, key, "web1", 1, "up")
    ledger.write(store_result, cipher, key, "web1", Result({"stdout": "up 3 days"}))
    step(ledger.context, job, time.time(), time.time())


def fill_runbook(ledger, caller):
    options = {"timeout": 60, "wait": 10, "override_freeze": False}
    about = {"target": "*", "environment": "production", "version": "v", "options": options, "key": None}
    ledger.write(runs.add_run, ledger.context.cipher, caller, Invocation("maintenance"), **about)
    run = ledger.write(runs.begin_turn, "worker")
    journal = Journal(ledger.context, run["id"], run["turn"])
    journal.answer(Question(0, FindNodes("*"), [Message("message", "hello")]))
    journal.answer(Question(1, Finish(succeeded=True, value={"patched": 1})))


def fill_by_api(client):
    group = {"rule": "facts.os.family = Debian", "classes": {"shop": {"password": {"$secret": "hunter2"}}}}
    for route, body in {
        "/groups": {"groups": {"debian": group}},
        "/pin": {"target": "web1", "environment": "production", "reason": "a trial"},
        "/environments/production/protect": None,
        "/schedules": {"cron": "0 2 * * SUN", "command": {"target": "web*", "command": "uptime"}},
    }.items():
        reply = client.post(route, json=body)
        assert reply.is_success, reply.text
    role = {"level": "operator", "environments": ["web_*"], "tasks": ["service"]}
    client.put("/roles/web", json=role).raise_for_status()
    client.post("/tokens", json={"name": "helpdesk", "role": "web"}).raise_for_status()
    assert "approval" in client.post("/environments/production/unprotect").json()


def fill_agent(folder, orchestrator):
    command = messages.RunCommand(job_id="done", run_id="run", tags=["web"])
    envelope, journal = orchestrator.write(command, "web1", lifetime=FOREVER), JobJournal(folder / "orders.json")
    journal.learn(
        messages.NodeState(number=7, frozen=True, freeze_reason="why", revoked=["ab"]), from_orchestrator=True
    )
    journal.accept(orchestrator.read(envelope, messages.RunCommand, recipient="web1"), envelope)
    journal.finish(["done"])
    catalog = messages.Catalog(digest="d", document=pack({"catalog": CATALOG, "sources": {}, "secrets": ["hunter2"]}))
    LastGood(folder / "catalog.json").save(CachedCatalog(catalog, "production", "v", ""))
    details = pack({"version": 1, "counts": {"changed": 1}, "resources": [changed("Notify[hello]")]})
    Spool(folder / "spool").add(messages.Report(run_id="run", finished=time.time(), details=details))
    history = History(str(folder))
    history.settle("Notify[hello]", history.fingerprint("desired"), "", changed=True)
    history.save(System())
    disable(folder, "moving disks")
    (folder / "motd").write_text("old\n")
    with Entry(str(folder / "motd")) as entry:
        store(entry, str(folder))
    (folder / "motd").unlink()
    index = folder / "backups.jsonl"
    for path in (index, *folder.rglob("paths")):
        path.write_text(path.read_text().replace(str(folder), "/var/lib/muster/agent"))


def filled(message):
    """With a value in every field, and in the last of each oneof."""
    for field in message.DESCRIPTOR.fields:
        held = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            if field.message_type.fields_by_name["value"].message_type:
                filled(held["key"])
            else:
                held["key"] = SAMPLES[type(held["key"])]
        elif field.message_type:
            filled(held.add() if field.is_repeated else held)
        elif field.is_repeated:
            held.append(SAMPLES[bytes if field.type == field.TYPE_BYTES else str])
        else:
            setattr(message, field.name, SAMPLES[type(held)])
    return message


def sample_messages(context, folder):
    codecs = {role: EnvelopeCodec(issue(context.authority.issuer, folder / role, role, "one")) for role in Role}
    key = SealKey(context.authority.pool_secret).public
    for kind, roles in SENDERS.items():
        message = filled(kind())
        envelope = base64.b64encode(codecs[roles[0]].write(message, POOL, seal_to=key)).decode()
        yield {"kind": kind.__name__, "fields": MessageToDict(message), "envelope": envelope}


def make(folder, scratch):
    with closing(bootstrap(Settings(state_dir=scratch / "state"))) as context:
        context.issue("web1", Role.NODE, folder / "agent" / "identity")
        context.issue("one", Role.WORKER, folder / "worker" / "identity")
        ledger = Ledger(context)
        token = fill_store(ledger)
        fill_actions(ledger, ledger.read(authenticate, token))
        fill_runbook(ledger, ledger.read(authenticate, token))
        with api(context, token) as client:
            fill_by_api(client)
            with (folder / "backup.tar").open("wb") as output:
                back_up(context.settings, output)
            said = replies(client)
        orchestrator = EnvelopeCodec(Credentials.load(scratch / "state" / "identity"))
        fill_agent(folder / "agent", orchestrator)
        state = orchestrator.write(messages.FleetState(number=7, environments={"production": {"version": "v"}}), POOL)
        FleetStateCache(folder / "worker" / "fleet-state.json", orchestrator, bytes).offer(state)
        notes = {"made_at": time.time(), "token": token, "messages": list(sample_messages(context, scratch))}
        (folder / "notes.json").write_text(json.dumps(notes | {"replies": said}))


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    path = Path(__file__).with_name(f"{version('muster')}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch, "release"), Path(scratch))
        with tarfile.open(path, "w:xz") as archive:
            archive.add(Path(scratch, "release"), ".", filter=without_owner)
    print(f"Wrote {path}")
