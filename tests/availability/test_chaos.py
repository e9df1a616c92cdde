"""The short form of `make chaos`: one broker node, and one fault of each kind that heals quickly."""

import pytest

from tests.availability.chaos.campaign import run_campaign
from tests.availability.chaos.faults import QUICK_KINDS
from tests.availability.chaos.stage import staged


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_fault_of_each_kind_loses_nothing_and_the_fleet_converges(tmp_path):
    with staged(tmp_path, brokers=1, agents=2) as stage:
        outcome = run_campaign(stage, QUICK_KINDS, rounds=1, seed=1, longest=2)
    print(outcome.figures)
    assert outcome.breaches == []
    assert set(outcome.faults) == {kind.name for kind in QUICK_KINDS}
