"""Random edits, deploys, halts, freezes, partial runs and rollbacks, with the promises checked after each step."""

import random
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

import pytest
from sqlalchemy import BigInteger, Boolean, Text, event, select

from muster_language.compiler import Compiler
from muster_model.bundles import Bundler
from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.catalogs.bundles import store_bundles
from muster_orchestrator.catalogs.publishing import read_published
from muster_orchestrator.code import deploys
from muster_orchestrator.code.delivery import run_after_rollback, surveyed
from muster_orchestrator.code.resuming import resume
from muster_orchestrator.code.survey import Survey
from muster_orchestrator.inventory.convergence import STATES, node_states
from muster_orchestrator.inventory.freezes import freeze, thaw
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import find_job, read_job_nodes, running_jobs, stop_job
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.database import given_rows
from muster_orchestrator.store.deploys import live_deploy, pinned_in, unfinished_deploys
from muster_proto.errors import Conflict
from tests.support.rollouts.repo import FIRST, VALUE, edited, files_of, values_in
from tests.support.rollouts.simulation import Simulation, desired_files, has_cycle

ROLES = {
    "web1": "web",
    "web2": "web",
    "web3": "web",
    "db1": "db",
    "db2": "db",
    "lb1": "balancer",
    "lb2": "balancer",
    "mon1": "monitor",
}
PACES = [
    None,
    Options(),
    Options(canary=1),
    Options(canary=1),
    Options(canary=1, batch="2"),
    Options(canary=2),
    Options(batch="2"),
]
WEIGHTS = {
    "deploy": 10,
    "drive": 9,
    "timer": 8,
    "settle": 2,
    "partial": 3,
    "branch": 2,
    "freeze": 3,
    "outage": 2,
    "classify": 2,
    "cancel": 1,
    "resume": 4,
    "rollback": 3,
}


@dataclass
class Planned:
    """The catalogs that every node would get, as an overlay."""

    fleet: Simulation
    contents: dict = field(default_factory=dict)
    rows: list = field(default_factory=list)
    version = ""

    def add(self, node, content):
        self.contents[node] = content
        stored = self.fleet.write(store_bundles, self.fleet.context.cipher, Bundler().bundle(node, content))
        self.rows += [(node, *member) for member in stored]

    def names(self, connection):
        return select(given_rows(connection, [Text()], [(node,) for node in self.contents]))

    def members(self, connection):
        return select(given_rows(connection, [Text(), BigInteger(), BigInteger(), Boolean()], self.rows))

    @property
    def nodes(self):
        return self.contents.keys()

    def content(self, node):
        return self.contents[node]

    exports = content


class Model:
    """Takes the steps, and keeps its own account of what has been live and what has been proven."""

    def __init__(self, fleet, seed):
        self.fleet, self.chance = fleet, random.Random(seed)
        self.settings, self.settings_of = FIRST, {}
        self.number, self.seen = 0, Counter()
        self.live_values, self.proven = {"v0"}, set()
        self.reclassified, self.reclassified_in_rollout = set(), False
        self.live = self._deploy(self._change(FIRST))["id"]
        fleet.on_applied = self._check_spread
        self.settle()

    def step(self):
        self.number += 1
        (name,) = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        print(self.number, name)
        with suppress(Conflict):
            getattr(self, name)()
        self.fleet.recover()
        self._note_live()
        self._check_convergence()

    def deploy(self):
        self.fleet.drive()
        self._note_live()
        if self.chance.random() < 0.85:
            self.settings = edited(self.settings, self.chance, self.number, ("bad", "nocompile", "cycle"))
        change = self._change(self.settings, run=self.chance.choice(PACES))
        print(self.settings, change.run)
        self._check_plan(change.version)
        self.reclassified_in_rollout = False
        self._deploy(change)
        self._note_live(needs_proof=False)
        self.drive()

    def drive(self):
        for _ in range(self.chance.choice((1, 2, 20, 20))):
            self.fleet.drive(1)
            self._note_live()

    def timer(self):
        node = self._some_node()
        if node.online:
            self.fleet.run(node, noop=self.chance.random() < 0.2)

    def settle(self):
        self.fleet.write(thaw, list(self.fleet.nodes))
        for node in self.fleet.nodes.values():
            node.online = True
            self.fleet.run(node)

    def partial(self):
        self.fleet.run(self._some_node(), tags=("motd",), jobs=("tagged",))

    def branch(self):
        self._deploy(self._change(edited(self.settings, self.chance, self.number), environment="try"))
        self.fleet.run(
            self._some_node(), environment="try", jobs=("tried",), tags=self.chance.choice(((), (), ("motd",)))
        )

    def freeze(self):
        name = self._some_node().name
        if not self.fleet.write(thaw, [name]):
            self.fleet.write(freeze, [name], "a test", "tester")

    def outage(self):
        node = self._some_node()
        node.online = not node.online

    def classify(self):
        node = self._some_node()
        node.classes = () if node.classes else ("extra",)
        self.reclassified.add(node.name)
        self.reclassified_in_rollout = True

    def cancel(self):
        for job in self.fleet.read(running_jobs):
            self.fleet.write(stop_job, job, "cancelled", "By a test")

    def resume(self):
        force = self.chance.random() < 0.25
        if self.chance.random() < 0.5:
            self.fleet.write(thaw, list(self.fleet.nodes))
        for rollout in self.fleet.read(unfinished_deploys):
            self.fleet.write(resume, self.fleet.context.cipher, rollout["job"], "tester", force=force, pacing={})
            self.seen["forced" if force else "resumed"] += 1
            self._note_live(needs_proof=False)
            self.drive()

    def rollback(self):
        fleet, run = self.fleet, self.chance.choice((None, Options(), Options(batch="2")))
        change = fleet.write(deploys.way_back, fleet.context.snapshots, "production", None, "tester")
        withdrawn = fleet.read(pinned_in, "production")
        replaces_code = change.version != fleet.state().environments["production"]
        made = self._deploy(change)
        self._note_live(needs_proof=False)
        self.settings = self.settings_of[change.version]
        fleet.recover()
        if replaces_code:
            self._check_restored(change.version)
        if run:
            run_after_rollback(fleet.context, fleet, made, replace(change, run=run), withdrawn)
            self.drive()

    def _some_node(self):
        node = self.chance.choice(list(self.fleet.nodes.values()))
        print(node.name)
        return node

    def _change(self, settings, environment="production", run=None):
        version = self.fleet.upload(files_of(settings))
        self.settings_of[version] = settings
        return deploys.Change(environment, version, "a test", "tester", run)

    def _deploy(self, change):
        context = self.fleet.context
        return self.fleet.write(
            deploys.deploy, context.cipher, context.snapshots, surveyed(context, self.fleet, change)
        )

    def _settled(self, version):
        """The files that each node would end with if this version were live. A node that can't apply it has none."""
        planned = Planned(self.fleet)
        for node in self.fleet.nodes.values():  # In the order of the chain.
            if content := self.fleet.compile_node(node, "production", version, overlay=lambda _: planned).content:
                planned.add(node.name, content)
        return {name: desired_files(content) for name, content in planned.contents.items() if not has_cycle(content)}

    def _check_plan(self, version):
        """It names exactly the nodes that would change, or says why it can't know."""
        findings = {
            each.impact.node: each for each in Survey(self.fleet.context, self.fleet, "production", version).run()
        }
        for name, files in self._settled(version).items():
            finding, would_change = findings.get(name), files != self.fleet.nodes[name].files
            if finding and (finding.doubts or finding.impact.is_failing):
                assert finding.doubts or finding.notes
                self.seen["plan in doubt"] += 1
                continue
            named = bool(finding) and any(change["resource"].startswith("File[") for change in finding.changes)
            assert named == would_change, (name, finding, files, self.fleet.nodes[name].files)
            self.seen["plan named" if named else "plan left out"] += 1

    def _check_spread(self, run, written):
        """A value that has never been live reaches only canaries, until one has applied it in full."""
        values = values_in(written)
        unproven = {each for each in values - self.proven if each[1] not in self.live_values}
        if unproven and run.environment == "production":
            (rollout,) = self.fleet.read(unfinished_deploys)
            assert run.node in self.fleet.state().pins, (run.node, unproven)
            is_excused = (
                not self.fleet.read(find_job, rollout["job"])["options"]["canary"] or self.reclassified_in_rollout
            )
            assert is_excused or run.node in self._canaries(rollout), (run.node, unproven)
            self.seen["tried by a canary"] += 1
        if run.status != "failed" and not run.partial:
            self.proven |= values
        if not (run.report.noop or run.preview):
            self.reclassified.discard(run.node)

    def _canaries(self, rollout):
        jobs = [
            job for job in range(1, rollout["job"] + 1) if self.fleet.read(find_job, job)["deploy"] == rollout["id"]
        ]
        return {
            node["name"] for job in jobs for node in self.fleet.read(read_job_nodes, job, None, 100) if node["canary"]
        }

    def _note_live(self, needs_proof=True):
        """When a rollout goes live, no node may be left to get a new value that none has proven."""
        live = self.fleet.read(live_deploy, "production")
        if live["id"] != self.live and needs_proof and not self.reclassified_in_rollout:
            for name, files in self._settled(live["version"]).items():
                coming = values_in(files) - values_in(self.fleet.nodes[name].files) - self.proven
                assert {value for _, value in coming} <= self.live_values, (name, coming)
            self.seen["proven and live"] += 1
        self.live = live["id"]
        self.live_values.update(self.settings_of[live["version"]].values())
        self.seen["halted"] += any(each["state"] == "halted" for each in self.fleet.read(unfinished_deploys))

    def _check_convergence(self):
        """Only a node's next request can tell the fleet of a classifier's new answer, as only a run can of drift."""
        self.fleet.recheck()
        for name, state in self.fleet.read(node_states, 0).items():
            if STATES[state].converged and name not in self.reclassified:
                node = self.fleet.nodes[name]
                _, got = self.fleet.next_catalog(node)
                assert got.content, (name, state)
                assert not has_cycle(got.content), (name, state)
                assert desired_files(got.content).items() <= node.files.items(), (name, state)
                self.seen["converged"] += 1

    def _check_restored(self, version):
        """Before any node has run, others see the exports of the restored code."""
        port = self.settings_of[version]["port"]
        for name in (name for name, node in self.fleet.nodes.items() if node.role == "web"):
            published = self.fleet.read(read_published, self.fleet.context.cipher, name)
            assert VALUE.findall(str(published.exports)) == [port], name
        self.seen["restored"] += 1


def walk(folder, seed, steps):
    with closing(bootstrap(Settings(state_dir=folder / "state"))) as context, Compiler() as compiler:
        # Thousands of commits, of which none has to outlast a power cut.
        event.listen(context.database.engine, "connect", lambda made, _: made.execute("PRAGMA synchronous = OFF"))
        context.database.engine.dispose()
        model = Model(Simulation(context, compiler, folder / "code", ROLES), seed)
        for _ in range(steps):
            model.step()
    print(dict(model.seen))
    return model.seen


def test_plans_rollouts_and_status_keep_their_promises(tmp_path):
    seen = walk(tmp_path, 0, 60)
    assert all(seen[kind] for kind in ("plan named", "plan left out", "tried by a canary", "halted", "converged"))


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("seed", range(1, 21))
def test_they_keep_them_over_thousands_of_steps(tmp_path, seed):
    seen = walk(tmp_path, seed, 150)
    assert all(seen[kind] for kind in ("plan named", "tried by a canary", "converged"))
