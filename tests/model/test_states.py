import pytest

from muster_model.states import NEXT, DeployState, JobNodeStatus, JobState, predecessors


@pytest.mark.parametrize("kind", NEXT)
def test_a_step_stays_within_its_kind(kind):
    assert {type(state) for before, following in NEXT[kind].items() for state in (before, *following)} == {kind}


def test_kinds_that_share_a_word_do_not_share_its_steps():
    assert predecessors(JobState.RUNNING) == []
    assert predecessors(JobNodeStatus.RUNNING) == [JobNodeStatus.SENT, JobNodeStatus.RUNNING]


def test_a_withdrawn_deploy_never_becomes_deployed():
    assert predecessors(DeployState.DEPLOYED) == [DeployState.CANARY, DeployState.ROLLING, DeployState.HALTED]
