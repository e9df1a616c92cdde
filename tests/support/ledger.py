"""Fills an orchestrator's store directly, as its API and its inbox would."""

import hashlib
import time
import uuid
from dataclasses import replace

import msgspec

from muster_model.catalog import CatalogContent
from muster_model.reads import ReadSet
from muster_model.report import RunReport
from muster_model.snapshot import Entry, SnapshotIndex
from muster_orchestrator.catalogs.records import Compile, store_compile
from muster_orchestrator.code import deploys
from muster_orchestrator.fleet_state import current_state
from muster_orchestrator.inventory.reports import store_report
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import note_reported
from muster_orchestrator.query.selection import select_nodes
from muster_orchestrator.store.blobs import store_blobs
from muster_orchestrator.trust.members import admit
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key


def resource(kind, title, **parameters):
    return {"type": kind, "title": title, "tags": [kind.lower()], "parameters": parameters}


def changed(reference, cause="intended", status="changed"):
    return {"ref": reference, "status": status, "cause": cause, "events": [{"property": "content"}]}


class Ledger:
    def __init__(self, context):
        self.context = context

    def read(self, function, *arguments, **named):
        with self.context.database.read() as connection:
            return function(connection, *arguments, **named)

    def write(self, function, *arguments, **named):
        with self.context.database.write() as connection:
            return function(connection, *arguments, **named)

    def state(self):
        return current_state(self.context.database)

    def select(self, target):
        return self.read(select_nodes, target, self.context.stale_before(), self.context.cipher)

    def enrol(self, *names, **extensions):
        for name in names:
            self.write(
                admit, self.context.authority, make_key().public_key(), Role.NODE, name, 90, extensions=extensions
            )

    def snapshot(self, files):
        contents = {path: text.encode() for path, text in files.items()}
        entries = {path: Entry(hashlib.sha256(text).hexdigest(), len(text)) for path, text in contents.items()}
        self.write(store_blobs, self.context.cipher, {entries[path].digest: text for path, text in contents.items()})
        self.write(self.context.snapshots.store, SnapshotIndex(entries))
        return SnapshotIndex(entries).version

    def deploy(self, files, run=None):
        change = deploys.Change("production", self.snapshot(files), "a test", "tester", run)
        return self.write(deploys.deploy, self.context.cipher, self.context.snapshots, change)

    def rollback(self, to=None, run=False):
        change = self.write(deploys.way_back, self.context.snapshots, "production", to, "tester")
        change = replace(change, run=Options() if run else None)
        return self.write(deploys.deploy, self.context.cipher, self.context.snapshots, change)

    def compile(
        self, node, resources=(), *, exports=(), secrets=(), files=(), collects=(), uncacheable=(), probes=(), **fields
    ):
        """Under the version that a worker would now use for the node, unless `fields` say otherwise."""
        state = self.state()
        content = CatalogContent({"resources": list(resources)}, list(exports), list(secrets))
        record = {
            "at": time.time(),
            "environment": "production",
            "version": state.pins[node][1] if node in state.pins else state.environments.get("production", "none"),
            "digest": self.context.cipher.digest(content.catalog),
            "facts": {},
            "content": content,
            "reads": ReadSet(
                files=frozenset(("file", path) for path in files),
                exports=frozenset(collects),
                uncacheable=tuple(uncacheable),
                probes=tuple(probes),
            ),
            "state_number": state.number,
        }
        self.write(store_compile, self.context.cipher, Compile(node, **{**record, **fields}))

    def report(self, node, status="unchanged", resources=(), **fields):
        counts = {
            "drift": sum(each["cause"] == "drift" for each in resources),
            **{name: sum(each["status"] == name for each in resources) for name in ("changed", "pending")},
        }
        report = msgspec.convert(fields.pop("body", {"resources": list(resources), "counts": counts}), RunReport)
        told = {
            "run": uuid.uuid4().hex,
            "at": time.time(),
            "environment": "production",
            "version": "v",
            "report": report,
        }
        run = Run(node, **{**told, "catalog": "compiled", "status": status, **fields})
        if stored := self.write(store_report, self.context.cipher, run):
            self.write(note_reported, run, stored.report)
        return stored
