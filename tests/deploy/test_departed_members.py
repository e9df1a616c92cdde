"""An autoscaled pool leaves identities behind. They must neither raise alerts nor pile up."""

import time
from contextlib import closing

import pytest
from sqlalchemy import select

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.inventory.workers import note_worker
from muster_orchestrator.metrics import Metrics
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.tables import broker_users
from muster_orchestrator.trust.members import admit
from muster_proto.messages import WorkerPresence
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key


@pytest.fixture
def context(tmp_path):
    with closing(bootstrap(Settings(state_dir=tmp_path))) as context:
        with context.database.write() as connection:
            for name, days in (("gone", 2), ("here", 1), ("here", 60)):
                admit(connection, context.authority, make_key().public_key(), Role.WORKER, name, days)
            note_worker(connection, "worker:here", WorkerPresence(instance="a"), time.time())
        yield context


def test_only_workers_that_are_present_count_towards_certificate_expiry(context):
    registry = Metrics(context, dict).registry
    expiry = registry.get_sample_value("muster_certificate_expiry_timestamp_seconds", {"role": "worker"})
    assert round((expiry - time.time()) / DAY) == 60


def test_a_worker_loses_its_broker_user_once_all_its_certificates_have_lapsed(context):
    list(apply_retention(context, time.time() + 10 * DAY))
    with context.database.read() as connection:
        assert connection.scalars(select(broker_users.c.name).where(~broker_users.c.wanted)).all() == ["worker:gone"]
