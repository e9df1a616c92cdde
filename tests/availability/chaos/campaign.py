"""Runs a seeded list of faults, several at a time, and then checks the invariants."""

import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from random import Random

from tests.availability.chaos import invariants
from tests.availability.chaos.invariants import query
from tests.availability.chaos.traffic import Traffic

AT_ONCE = 3
TRIES = 5
SETTLING_SECONDS = 240


@dataclass
class Outcome:
    faults: Counter
    breaches: list[str]
    figures: dict


def run_campaign(stage, kinds, rounds, seed, *, longest=4.0, tell=print, enough=lambda: False):
    """The seed fixes the faults' order, victims and lengths. How they meet the fleet's own timing still varies."""
    random, struck = Random(seed), Counter()
    traffic = Traffic(stage, Random(random.random()))

    def inflict(kind, own):
        for _ in range(TRIES):
            with kind.strike(stage, own) as victim:
                if victim:
                    struck[kind.name] += 1
                    tell(f"{time.strftime('%X')} {struck.total():4} {kind.name}: {victim}")
                    time.sleep(own.uniform(0.5, longest))
                    return

    with traffic.flowing(), ThreadPoolExecutor(AT_ONCE) as lanes:
        for _ in range(rounds):
            if enough():
                break
            _await_a_run(stage)
            _overlap(lanes, inflict, [(kind, Random(random.random())) for kind in random.sample(kinds, len(kinds))])
    stage.meddler.release(random)
    breaches = _settle(
        lambda: [*invariants.every_job_ends(stage, traffic), *invariants.the_fleet_converges(stage, traffic)]
    )
    runs = invariants.finished_runs(stage)
    breaches += _settle(lambda: list(invariants.every_report_is_stored_once(stage, runs)))
    breaches += invariants.no_run_is_repeated(runs)
    breaches += invariants.nodes_apply_their_own_current_catalogs(stage, traffic)
    breaches += invariants.no_service_ends_by_itself(stage)
    figures = {
        "deploys": traffic.generation,
        "jobs": dict(query(stage, "SELECT state, count(*) FROM jobs GROUP BY 1")),
        "finished runs": len(runs),
        "catalogs applied": len(invariants.journal(stage)),
        "messages duplicated or reordered": stage.meddler.published,
        "why runs failed": dict(Counter(line["error"][:60] for _, line in runs if line["error"])),
    }
    return Outcome(struck, breaches, figures)


def _overlap(lanes, inflict, faults):
    under_way = {}
    while faults or under_way:
        for fault in list(faults):
            if len(under_way) < AT_ONCE and fault[0].part not in under_way.values():
                faults.remove(fault)
                under_way[lanes.submit(inflict, *fault)] = fault[0].part
        for ended in wait(under_way, return_when=FIRST_COMPLETED).done:
            del under_way[ended]
            ended.result()


def _await_a_run(stage):
    """So that each round of faults meets a fleet in which runs flow."""
    good = "SELECT count(*) FROM reports WHERE status = 'changed'"
    before = query(stage, good)
    stalled = _settle(lambda: query(stage, good) == before)
    assert not stalled, f"No run succeeded within {SETTLING_SECONDS} seconds of the last round of faults"


def _settle(trouble):
    deadline = time.monotonic() + SETTLING_SECONDS
    while (left := trouble()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return left
