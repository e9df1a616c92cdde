"""A worker's compile process makes one node's catalog from another's compile."""

import pytest

from muster_model.sharing import Method
from muster_proto.errors import Refused
from muster_worker.settings import Settings
from tests.support.worker import Asker


def ask_four(origin, worker):
    origin.deploy({"manifests/site.pp": "notify { $trusted['hostname']: }"})
    for number in range(4):
        node = Asker(origin, f"web{number}.example.com")
        assert node.ask(worker) == "compiled"
        assert node.notices == [f"web{number}"]
        assert node.ask(worker) == "unchanged"


def test_nodes_share_work_and_a_sample_is_checked(origin, new_worker):
    ask_four(origin, worker := new_worker(sharing=True, sharing_check_every=2))
    assert worker.methods == [Method.PLAIN, Method.RECORDED, Method.SHARED, Method.CHECKED]


def test_clearing_the_cache_drops_the_traces(origin, new_worker):
    ask_four(origin, worker := new_worker(sharing=True))
    origin.fleet.cache_epoch += 1
    origin.fleet.number += 1
    Asker(origin, "web9.example.com").ask(worker)
    assert worker.methods[-2:] == [Method.SHARED, Method.RECORDED]


def test_a_setting_turns_sharing_off(origin, new_worker):
    ask_four(origin, worker := new_worker(sharing=False))
    assert worker.methods == [Method.PLAIN] * 4


def test_a_negative_rate_of_checks_is_refused():
    with pytest.raises(Refused, match="sharing_check_every"):
        Settings(sharing_check_every=-1)
