import threading
from types import SimpleNamespace

import pytest

from muster_proto.amqp.topology import ON_DEMAND, PREVIEWS, SCHEDULED
from muster_proto.errors import Refused
from muster_proto.runtime.loops import Supervisor
from muster_worker.serving.pool import Pool
from muster_worker.serving.scheduling import Backlog, RateLimiter
from muster_worker.settings import Settings
from tests.support.fleet import eventually


def test_on_demand_requests_overtake_without_starving_the_others():
    backlog = Backlog()
    for route, letter in ((PREVIEWS, "p"), (SCHEDULED, "s"), (ON_DEMAND, "d")):
        for _ in range(100):
            backlog.add(route.key, letter)
    assert "".join(backlog.take() for _ in range(21)) == "ddds" * 5 + "p"


def test_a_nodes_bucket_refills_over_a_minute():
    limiter = RateLimiter(2)
    assert [limiter.spend("a", now) for now in (0, 0, 1, 31, 31)] == [True, True, False, True, False]


def test_the_pool_grows_while_requests_wait_shrinks_after_and_loses_none():
    release, served = threading.Event(), []

    def serve(delivery, slot):
        release.wait()
        served.append(delivery.number)

    def new_process():
        return SimpleNamespace(start=lambda early=False: None, close=lambda: None, close_confined=id, used=0)

    pool = Pool(Settings(processes="1:4", grow_seconds=0.01, shrink_seconds=0.1), Supervisor(), new_process, serve)
    pool.start()
    for number in range(50):
        pool.submit(SCHEDULED.key, SimpleNamespace(number=number))
    eventually(lambda: pool.busy == 4)
    release.set()
    eventually(lambda: pool.size == 1)
    pool.submit(SCHEDULED.key, SimpleNamespace(number=50))
    pool.drain()
    assert sorted(served) == list(range(51))


@pytest.mark.parametrize("processes", ["0", "4:2", "many", "1:", ""])
def test_a_bad_range_of_processes_is_refused(processes):
    with pytest.raises(Refused, match="range such as"):
        Settings(processes=processes)
