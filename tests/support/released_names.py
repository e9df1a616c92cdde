"""Lets the tests of earlier releases run as they were written, so that they can't drift with the code that they check.

They import private names, some of which have since moved. The old names lead to the new for these tests alone.
"""

import sys
from importlib import import_module
from types import ModuleType

import pytest
from msgspec.structs import asdict

from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.standing import Run

MOVED = {
    "muster_agent.service.orders.Orders": "muster_agent.service.journal.JobJournal",
    "muster_orchestrator.code.blobs.read_blob": "muster_orchestrator.store.blobs.read_blob",
    "muster_orchestrator.inventory.reports.read_report": "muster_orchestrator.inventory.history.read_report",
    "muster_proto.envelope.Post": "muster_proto.wire.envelope.EnvelopeCodec",
    "muster_proto.keeper.StateKeeper": "muster_proto.fleet.state_cache.FleetStateCache",
    "muster_proto.membership.load_membership": "muster_proto.fleet.membership.load_membership",
    "muster_proto.packing.pack": "muster_proto.wire.packing.pack",
    "muster_proto.packing.unpack": "muster_proto.wire.packing.unpack",
    "muster_proto.sealing.SealKey": "muster_proto.wire.sealing.SealKey",
    "muster_proto.snapshot.Manifest": "muster_model.snapshot.SnapshotIndex",
}


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    with pytest.MonkeyPatch.context() as patch:
        if collector.path.parent.name == "releases":
            for old, new in MOVED.items():
                _alias(patch, old, new)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with pytest.MonkeyPatch.context() as patch:
        if item.path.parent.name == "releases":
            patch.setattr(AppContext, "vault", property(lambda context: context.cipher), raising=False)
            patch.setattr(Run, "counts", property(lambda run: asdict(run.report.counts)), raising=False)
        return (yield)


def _alias(patch, old, new):
    (old_module, _, old_name), (new_module, _, new_name) = old.rpartition("."), new.rpartition(".")
    try:
        module = import_module(old_module)
    except ModuleNotFoundError:
        module = ModuleType(old_module)
        patch.setitem(sys.modules, old_module, module)
    patch.setattr(module, old_name, getattr(import_module(new_module), new_name), raising=False)
