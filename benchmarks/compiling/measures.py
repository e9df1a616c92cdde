"""Each measure gives rows of the table. A shared machine's speed drifts, so Puppet and muster take turns as they go."""

import json
import statistics
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.agent import MUSTER, timed
from benchmarks.compiling.growth import measure_growth
from benchmarks.compiling.machines import ROLES, mixed_node
from benchmarks.compiling.pool import Pool, children_seconds
from benchmarks.compiling.puppet import Puppet, running_puppet
from benchmarks.compiling.workload import Workload, write_facts
from tests.support.catalogs import write_files

REPEATS = 4
QUEUED = 8
PLANNED = 1000
READ_BY_ALL = "site-modules/profile/templates/limits.conf.erb"
MANIFEST_OF_ALL = "site-modules/profile/manifests/base.pp"


class Scale(NamedTuple):
    """How much a run measures."""

    turns: int
    warming: int
    timed: int
    """Nodes in one of muster's turns. Puppet has one of each role in its own."""
    fleet: int
    """Nodes that the memory is watched over."""


FULL = Scale(turns=2, warming=120, timed=120, fleet=5000)
QUICK = Scale(turns=1, warming=120, timed=120, fleet=1000)


class Row(NamedTuple):
    measure: str
    ours: str
    puppets: str = ""
    ratio: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"


def cpu_row(measure: str, ours: float, puppets: float) -> Row:
    ratio = puppets / ours
    return Row(measure, _duration(ours), _duration(puppets), f"{ratio:.0f}" if ratio >= 20 else f"{ratio:.1f}")


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def in_turn(puppet: Puppet, scale: Scale, measure: Callable[[], float]) -> list[float]:
    """The mean of the measure, and of Puppet's CPU for a catalog."""
    turns = [[measure(), puppet.seconds(len(ROLES))] for _ in range(scale.turns)]
    return [statistics.mean(figures) for figures in zip(*turns, strict=True)]


def first_node(pool: Pool, puppet: Puppet) -> Iterator[Row]:
    cpu, wall = pool.first_catalog()
    yield cpu_row("The first node, with the start of its worker", cpu, puppet.seconds(1))
    yield Row("Time from starting a worker to that catalog", _duration(wall))


def first_of_each_role(pool: Pool, puppet: Puppet) -> Iterator[Row]:
    others = len(ROLES) - 1
    yield cpu_row("The first node of each other role", pool.unseen(others).cpu, puppet.seconds(others))


def unseen_nodes(measure: str, pool: Pool, puppet: Puppet, scale: Scale) -> Iterator[Row]:
    pool.unseen(scale.warming)
    before = pool.shared_compiles()
    row = cpu_row(measure, *in_turn(puppet, scale, lambda: pool.unseen(scale.timed).cpu))
    shared = (pool.shared_compiles() - before) / (scale.turns * scale.timed)
    yield row._replace(ours=f"{row.ours}, with {shared:.0%} shared") if shared else row


def repeat_requests(pool: Pool, puppet: Puppet, scale: Scale) -> Iterator[Row]:
    outcomes: Counter[str] = Counter()

    def again(at_once: int) -> float:
        cost = pool.ask(pool.known[-scale.timed :] * REPEATS, at_once)
        outcomes.update(cost.outcomes)
        return cost.cpu

    queued, alone, puppets = again(QUEUED), again(1), puppet.latest
    yield cpu_row(f"A repeat request, with {QUEUED} waiting", queued, puppets)
    yield cpu_row("A repeat request, one at a time", alone, puppets)
    yield _hit_share(outcomes)


def _hit_share(outcomes: Counter[str]) -> Row:
    return Row("Repeat requests that are `Unchanged`", f"{outcomes['unchanged'] / outcomes.total():.1%}")


def plan_and_memory(pool: Pool, puppet: Puppet, nodes: int) -> Iterator[Row]:
    """The plan is made on the way, once the fleet has `PLANNED` nodes."""
    sizes = []
    for fifth in range(1, 6):
        pool.unseen(max(nodes * fifth // 5 - len(pool.known), 1))
        sizes.append(f"{pool.compile_process_mb():.0f}")
        if nodes * fifth // 5 == PLANNED:
            touched, cpu = pool.plan(READ_BY_ALL)
            compiles = f"as much as {cpu / puppet.latest:.0f} of Puppet's compiles"
            yield Row(f"A plan of one line that touches {touched:,} nodes", f"{_duration(cpu)}, {compiles}")
    yield Row(f"Memory of a compile process, at each fifth of {len(pool.known):,} nodes", f"{', '.join(sizes)} MB")


def facts_folder(folder: Path, workload: Workload, puppet: Puppet, scale: Scale) -> Iterator[Row]:
    """What more nodes add to the command's CPU."""
    modulepath = ":".join(map(str, workload.modulepath))

    def command_seconds(count: int) -> float:
        write_facts(folder / "facts", list(islice(workload.nodes(), count)))
        words = [f"--code={workload.code}", f"--modulepath={modulepath}", f"--facts-dir={folder}/facts"]
        before = children_seconds()
        subprocess.run([MUSTER, "compile", *words, f"--out={folder}/out", "--jobs=1"], check=True, capture_output=True)
        return children_seconds() - before

    more = 2 * scale.turns * scale.timed
    few, many = command_seconds(scale.warming), command_seconds(scale.warming + more)
    yield cpu_row("An unseen node in `compile --facts-dir`", (many - few) / more, puppet.latest)


def other_repo(pool: Pool, workload: Workload) -> Iterator[Row]:
    """Half of its nodes come first, and the others are timed."""
    count = sum(1 for _ in workload.nodes())
    if count < 4:
        raise SystemExit(f"{workload.facts_dir} must hold NAME.json for 4 nodes or more")
    warming, later = (count + 1) // 2 - 1, count // 2
    with running_puppet(workload) as puppet:
        yield from first_node(pool, puppet)
        yield cpu_row(f"The next {warming} nodes", pool.unseen(warming).cpu, puppet.seconds(warming))
        puppets = puppet.seconds(later)
    yield cpu_row(f"The other {later} nodes", pool.unseen(later).cpu, puppets)
    # Exports and queries change while a fleet fills, so each node first catches up with them.
    pool.await_store()
    pool.ask(pool.known[-later:], QUEUED)
    cost = pool.ask(pool.known[-later:] * REPEATS, QUEUED)
    yield cpu_row("A repeat request from those", cost.cpu, puppets)
    yield _hit_share(cost.outcomes)


def deploys_and_workers(pool: Pool, scale: Scale) -> Iterator[Row]:
    yield Row("The first catalog after a deploy", _duration(pool.after_deploy(MANIFEST_OF_ALL, 3)))
    pool.replace_worker()
    for count, added in ((1, 0), (4, 3)):
        for _ in range(added):
            pool.add_worker()
        pool.unseen(scale.warming * count, 3 * count)
        cost = pool.unseen(2 * scale.timed, 3 * count)
        yield Row(f"An unseen node, with {count} in the pool", f"{_duration(cost.cpu)}, {1 / cost.wall:.0f} a second")


def growth_and_commands(folder: Path) -> Iterator[Row]:
    for kind, (seconds, size) in measure_growth(folder).items():
        yield Row(f"Ten times the {kind}", f"{seconds:.1f} times the time, {size:.1f} the memory")
    write_files(folder, {"manifests/site.pp": "notify { 'a': }", "facts.json": json.dumps(mixed_node(0)[1])})
    compiling = ["compile", f"--code={folder}", f"--facts={folder}/facts.json"]
    for measure, words in {"`muster --help`": ["--help"], "`muster compile` of one resource": compiling}.items():
        yield Row(measure, _duration(statistics.median(timed([MUSTER, *words])[0] for _ in range(9))))
