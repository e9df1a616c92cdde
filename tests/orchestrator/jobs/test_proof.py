import pytest

from muster_model.report import Outcome, RunReport
from muster_orchestrator.jobs.proof import Evidence, Member, Part, Proving
from muster_orchestrator.jobs.rules import Finish, Halt, Job, JobNode, Options, Start, advance


def node(name, changes, status="waiting", *, wave=1, part=None, at=0, pull_only=False, noop=False, **standing):
    member = Member(Part(frozenset(changes), **part or {}), **{"proved": status == "changed", **standing})
    return JobNode(name, wave, status, started_at=at, finished_at=at + 1, noop=noop, pull_only=pull_only), member


def canary(name, changes, status="changed", **more):
    return node(name, changes, status, wave=0, **more)


def after(*nodes, **options):
    proving = Proving({each.name: member for each, member in nodes})
    job = Job(Options(**{"canary": 1, "max_failures": 0, **options}), [each for each, _ in nodes], pace=proving)
    (action,) = advance(job, 100, 100)
    return action


def test_each_distinct_change_has_a_canary_before_any_batch():
    others = node("b", [1]), node("c", [2]), node("d", [2])
    assert after(node("a", [1]), *others) == Start(0, ("a",))
    assert after(canary("a", [1]), *others) == Start(0, ("c",))
    assert after(canary("a", [1]), others[0], canary("c", [2]), others[2]) == Start(2, ("b", "d"))


def test_the_canary_with_the_most_changes_goes_first_and_the_wave_is_filled():
    assert after(node("a", [1]), node("b", [1, 2]), node("c", [2]), canary=2) == Start(0, ("b", "a"))


@pytest.mark.parametrize(
    "first",
    [
        canary("a", [1], "unchanged"),
        canary("a", [1], "unchanged", noop=True),
        canary("a", [1], "unreachable"),
        canary("a", [1], "skipped"),
        canary("a", [1], part={"can_prove": False}),
    ],
    ids=["already had it", "noop", "offline", "disabled", "had part of it"],
)
def test_a_canary_that_proves_nothing_is_followed_by_another(first):
    assert after(first, node("b", [1]), node("c", [1])) == Start(0, ("b",))


@pytest.mark.parametrize(
    "first",
    [
        canary("a", [1], "failed"),
        canary("a", [1], relapsed=True),
        canary("a", [1], doubt="skipped File[/a]"),
        canary("a", [1], "unreachable", part={"insists": True}),
        canary("a", [1], "unchanged", noop=True, part={"insists": True}),
    ],
    ids=["failed", "failed on its timer", "in doubt", "named and offline", "named and noop"],
)
def test_some_canaries_halt_the_rollout_whatever_the_limit(first):
    assert after(first, node("b", [1]), max_failures=9).reason.startswith("The canary a ")


def test_a_change_that_only_a_frozen_node_gets_halts_it():
    halt = after(canary("a", [1]), node("b", [1]), node("c", [2], frozen=True))
    assert halt == Halt("No node has proven 1 change, meant for c (frozen)")


def test_it_goes_live_without_a_node_whose_change_another_has_proven():
    assert after(canary("a", [1]), node("b", [1], "unreachable")) == Finish("succeeded")


def test_a_pull_only_node_holds_it_back_only_for_an_unproven_change_that_others_share():
    def puller(name, changes, status="skipped", **more):
        return node(name, changes, status, pull_only=True, **more)

    assert after(canary("a", [1]), puller("b", [1, 2])) == Finish("succeeded")
    assert isinstance(after(canary("a", [1]), puller("b", [2], wave=0), puller("c", [2], "waiting")), Halt)


def test_collectors_go_after_their_exporters_and_prove_nothing_before_one_has_run():
    feeds, follows = {"feeds": True}, {"follows": True, "stage": 1}
    assert after(node("a", [2], part=follows), node("b", [1], part=feeds)) == Start(0, ("b",))
    waiting = node("c", [2], part=follows)
    assert after(canary("a", [2], part=follows, at=0), canary("b", [1], part=feeds, at=5), waiting).wave == 0
    assert after(canary("a", [2], part=follows, at=9), canary("b", [1], part=feeds, at=5), waiting).wave == 2


def test_a_report_must_show_the_change_with_nothing_of_it_skipped_or_unrefreshed():
    evidence = Evidence(("File[/a]",), ("Exec[nightly]",), ("Service[web]",))
    written, skipped = Outcome(ref="File[/a]", status="changed"), Outcome(ref="Exec[nightly]", status="skipped")
    refreshed = Outcome(ref="Service[web]", status="changed", refreshed=True)
    assert [evidence.shows_change(RunReport(resources=each)) for each in ([], [written])] == [False, True]
    assert [evidence.doubt(RunReport(resources=each)) for each in ([refreshed], [refreshed, skipped], [])] == [
        None,
        "skipped Exec[nightly], which the new code changes",
        "has not retried its failed refresh of Service[web]",
    ]
