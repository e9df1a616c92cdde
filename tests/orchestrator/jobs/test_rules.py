import pytest

from muster_orchestrator.jobs.rules import End, Finish, Halt, Job, JobNode, Options, Resend, Start, advance, waves


def after(members, now=100.0, heard_until=None, stop=None, **options):
    return advance(Job(Options(**options), members, stop), now, now if heard_until is None else heard_until)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 1, 1, 1, 1]),
        ({"batch": "2"}, [1, 1, 2, 2, 3]),
        ({"batch": "50%"}, [1, 1, 2, 2, 3]),
        ({"batch": "1%"}, [1, 2, 3, 4, 5]),
        ({"canary": 2}, [0, 0, 1, 1, 1]),
        ({"canary": 1, "batch": "3"}, [0, 1, 1, 1, 2]),
        ({"canary": 9}, [0, 0, 0, 0, 0]),
    ],
)
def test_nodes_are_split_into_waves(options, expected):
    assert [member.wave for member in waves("abcde", Options(**options))] == expected


def test_a_wave_starts_only_when_the_one_before_has_ended():
    running = JobNode("a", 0, "running", 99, 99, 99)
    assert after([JobNode("a", 0), JobNode("b", 1)]) == [Start(0, ("a",))]
    assert after([running, JobNode("b", 1)]) == []
    assert after([running._replace(status="changed"), JobNode("b", 1), JobNode("c", 1)]) == [Start(1, ("b", "c"))]


def test_the_pause_counts_from_the_last_node_to_finish():
    members = [JobNode("a", 1, "changed", finished_at=90), JobNode("b", 1, "changed", finished_at=95), JobNode("c", 2)]
    assert after(members, 104, pause=10) == []
    assert after(members, 105, pause=10) == [Start(2, ("c",))]


@pytest.mark.parametrize("status", ["failed", "unreachable", "skipped"])
def test_a_canary_that_does_not_succeed_halts_the_job_whatever_the_limit(status):
    (action,) = after([JobNode("a", 0, status), JobNode("b", 1)], max_failures=5)
    assert isinstance(action, Halt)


def test_the_job_halts_when_more_fail_than_the_limit_allows():
    members = [JobNode("a", 1, "failed"), JobNode("b", 1, "unreachable"), JobNode("c", 2)]
    assert after(members, max_failures=1) == [Start(2, ("c",))]
    assert after(members, max_failures=0) == [Halt("1 failed, and the limit is 0")]


def test_a_stopped_job_skips_the_waiting_and_awaits_the_running():
    running = JobNode("a", 1, "running", 99, 99, 99)
    assert after([running, JobNode("b", 2)], stop="halted") == [End("b", "skipped", "The job was halted")]
    assert after([running, JobNode("b", 2, "skipped")], stop="halted") == []
    assert after([JobNode("a", 1, "changed"), JobNode("b", 2, "skipped")], stop="halted") == [Finish("halted")]


def test_a_command_is_sent_again_until_the_node_is_given_up_on():
    members = [JobNode("a", 1, "sent", 100, 100)]
    assert after(members, 101) == []
    assert after(members, 104) == [Resend("a")]
    assert after(members, 111) == [End("a", "unreachable", "No answer within 10 s")]
    assert after(members, 500, wait=600) == [Resend("a")]


def test_silence_does_not_count_while_messages_wait_to_be_read():
    assert after([JobNode("a", 1, "sent", 100, 100)], 500, heard_until=105) == []


def test_a_running_node_is_probed_and_fails_when_silent_or_late():
    assert after([JobNode("a", 1, "running", 100, 100, 100)], 131) == [Resend("a")]
    assert after([JobNode("a", 1, "running", 100, 200, 100)], 221) == [
        End("a", "failed", "The node fell silent during its run")
    ]
    assert after([JobNode("a", 1, "running", 100, 160, 160)], 161, timeout=60) == [
        End("a", "failed", "No report within 60 s")
    ]


def test_a_job_succeeds_only_if_every_node_is_unchanged_or_changed():
    good = [JobNode("a", 1, "changed"), JobNode("b", 1, "unchanged")]
    assert after(good) == [Finish("succeeded")]
    assert after([*good, JobNode("c", 1, "unreachable")]) == [Finish("failed")]


def test_a_command_is_not_sent_again_while_answers_to_it_may_lie_unread():
    sent = [JobNode("a", 1, "sent", 100, 100)]
    assert after(sent, 108, heard_until=101) == []
    assert after(sent, 108, heard_until=107) == [Resend("a")]
