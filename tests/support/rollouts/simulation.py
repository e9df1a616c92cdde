"""A fleet with the orchestrator's real rules and store, the real language, and simulated workers and agents."""

import hashlib
import time
import uuid
from dataclasses import dataclass, field, replace

import orjson

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.errors import PuppetError
from muster_model.catalog import CatalogContent, ref_of
from muster_model.report import Counts, Outcome, RunReport
from muster_orchestrator.catalogs.records import Compile, store_compile
from muster_orchestrator.catalogs.recovery import RECOVERY_TASK
from muster_orchestrator.catalogs.views import HeldCatalogs, collect
from muster_orchestrator.code.previews import Preview
from muster_orchestrator.code.restoring import recovery_tasks
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.inventory.reports import store_report
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.inventory.workers import note_worker
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.store import note_acknowledged, note_reported, running_jobs
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.puppetdb.watching import PAUSE_SECONDS, answer_and_watch, recheck_queries
from muster_orchestrator.store.tasks import finish_task, take_task
from muster_proto.messages import WorkerPresence
from muster_proto.wire.packing import pack, unpack
from tests.support.catalogs import write_files
from tests.support.ledger import Ledger


@dataclass
class SimulatedNode:
    name: str
    role: str
    files: dict = field(default_factory=dict)
    classes: tuple = ()
    online: bool = True
    receipt: Preview | None = None


@dataclass
class Inventory:
    """`overlay` gives the catalogs that take the place of the published ones."""

    fleet: "Simulation"
    overlay: object
    given: dict
    answers: dict = field(default_factory=dict)

    def exported(self, type_name):
        return self.answer("exported", type_name)

    def query(self, query):
        return self.answer("query", query)

    def answer(self, kind, text):
        packed = self.given.get((kind, text))
        if packed is None:
            ask = collect if kind == "exported" else answer_query
            with self.fleet.context.database.read() as connection:
                packed = pack(ask(connection, self.fleet.context.cipher, text, self.overlay(connection)))
        self.answers[kind, text] = packed
        return unpack(packed)

    def still_gives(self, answers):
        return all(self.answer(*subject) == unpack(packed) for subject, packed in answers.items())


def desired_files(content):
    return {each["title"]: each["parameters"]["content"] for each in content.resources if each["type"] == "File"}


def has_cycle(content):
    return any(each["type"] == "Notify" for each in content.resources)


class Simulation(Ledger):
    """It is also the `Previewer`. `on_applied` hears of each run that was no noop, with the files that it wrote."""

    def __init__(self, context, compiler, folder, roles):
        super().__init__(context)
        self.nodes = {f"{name}.example.com": SimulatedNode(f"{name}.example.com", role) for name, role in roles.items()}
        self.on_applied = lambda run, written: None
        self._compiler, self._folder = compiler, folder
        self._environments, self._tiers, self._compiled = {}, {}, {}
        self._skew = 0
        self.enrol(*self.nodes)

    def upload(self, files):
        version = self.snapshot(files)
        write_files(self._folder / version, files)
        self._tiers[version] = files["modules/extra/facts.d/tier.txt"].strip().partition("=")[2]
        self.write(note_worker, "worker", WorkerPresence(instance="1", classifies=True), time.time() + 1)
        return version

    def facts(self, node, version):
        return {"role": node.role, "sandbox": f"/{node.name}", "tier": self._tiers[version]}

    def compile_node(self, node, environment, version, *, facts=None, overlay=None, pin="", given=None):
        held = overlay or (lambda connection: HeldCatalogs.of(connection, self.context.cipher, pin))
        facts = facts or self.facts(node, version)
        key = node.name, node.classes, facts["tier"], environment, version
        answers, preview = self._compiled.get(key, ({}, None))
        if preview and Inventory(self, held, given or {}).still_gives(answers):
            return preview
        inventory = Inventory(self, held, given or {})
        preview = self._compile(node, facts, environment, version, inventory)
        self._compiled[key] = inventory.answers, preview
        return preview

    def _compile(self, node, facts, environment, version, inventory):
        if (environment, version) not in self._environments:
            tree = FolderTree(self._folder / version)
            self._environments[environment, version] = self._compiler.environment(tree, Settings(environment))
        subject = Node(node.name, facts, classes=dict.fromkeys(node.classes))
        classification = ",".join(node.classes)
        try:
            compiled = self._environments[environment, version].compile(subject, inventory)
        except PuppetError as error:
            return Preview(error=str(error).replace(version, ""), classification=classification)
        content = CatalogContent(
            *orjson.loads(orjson.dumps([compiled.catalog, compiled.exports]).replace(version.encode(), b""))
        )
        digest = hashlib.sha256(orjson.dumps(content.resources)).hexdigest()
        return Preview(content, compiled.reads, digest, classification=classification)

    def ask(self, questions, pool):
        for question in questions:
            node, stored = self.nodes[question.node], self.read(read_facts, self.context.cipher, question.node)
            if question.known_classification == ",".join(node.classes):
                yield question, Preview(classification=question.known_classification)
            else:
                place = question.environment, question.version
                preview = self.compile_node(node, *place, facts=stored["facts"], given=question.given)
                if content := preview.content:
                    catalog, _ = pool.document(orjson.dumps({"catalog": content.catalog}))
                    preview = replace(preview, content=replace(content, catalog=catalog))
                yield question, preview

    def next_catalog(self, node, environment="production"):
        """The version that a worker would use for the node now, and what it would compile."""
        state = self.state()
        pinned_in, pin = state.pins.get(node.name, (None, ""))
        version = pin if pinned_in == environment else state.environments[environment]
        return version, self.compile_node(node, environment, version, pin=pin)

    def run(self, node, *, noop=False, tags=(), environment=None, jobs=()):
        state = self.state()
        frozen = node.name in state.frozen
        noop, place = noop or frozen, environment or "production"
        preview = noop or environment is not None
        version, got = self.next_catalog(node, place)
        for query in got.reads.queries if got.reads else ():
            answer_and_watch(self.context.database, self.context.cipher, query)
        kept = node.receipt and (node.receipt.content, node.receipt.reads) == (got.content, got.reads)
        told = {"facts": self.facts(node, version), "error": got.error, "classification": got.classification}
        told |= {} if kept else {"content": got.content, "reads": got.reads}
        record = Compile(
            node.name, time.time(), place, version, got.digest, preview=preview, state_number=state.number, **told
        )
        self.write(store_compile, self.context.cipher, record)
        report, written = RunReport(status="failed", noop=noop, error=got.error or "A dependency cycle"), {}
        if got.content and not has_cycle(got.content):
            report, written = _apply(node, got.content, noop, tags)
            node.receipt = node.receipt if preview else got
        source = "compiled" if got.content else "none"
        run = Run(
            node.name,
            uuid.uuid4().hex,
            time.time(),
            place,
            version,
            source,
            report,
            report.status,
            jobs=jobs,
            preview=preview,
            frozen=frozen,
            partial=bool(tags),
            digest=got.digest,
        )
        self.on_applied(run, written)
        self.write(note_reported, run, self.write(store_report, self.context.cipher, run).report)

    def drive(self, waves=100):
        """Lets the running jobs go on. Each look comes so long after the last that a silent node has timed out."""
        for _ in range(waves):
            running = self.read(running_jobs)
            for job in running:
                self._skew += 60
                for command in step(self.context, job, time.time() + self._skew, time.time() + self._skew).commands:
                    self._obey(command)
            if not running:
                break

    def recheck(self):
        """What the orchestrator does a few seconds after any change."""
        recheck_queries(self.context.database, self.context.cipher, time.time() + PAUSE_SECONDS)

    def recover(self):
        while task := take_task(self.context.database, RECOVERY_TASK, 60):
            recovery_tasks(self.context, self).perform(task)
            finish_task(self.context.database, task)

    def _obey(self, command):
        node, options = self.nodes[command.node], command.options
        if node.online:
            self.write(note_acknowledged, node.name, command.job)
            self.run(node, noop=options.noop, tags=options.tags, environment=options.environment, jobs=(command.job,))


def _apply(node, content, noop, tags):
    """As the repo's resources behave: a bad value fails each run, but in `workers` only the refresh that it causes."""
    outcomes, written = [], {}
    for resource in content.resources:
        if resource["type"] != "File":
            continue
        path, text = resource["title"], resource["parameters"]["content"]
        if tags and not set(tags) & set(resource["tags"]):
            outcomes.append(Outcome(ref=ref_of(resource), status="skipped"))
            continue
        if node.files.get(path) != text:
            outcomes.append(Outcome(ref=ref_of(resource), status="pending" if noop else "changed"))
            written |= {} if noop else {path: text}
        if not path.endswith("workers"):
            outcomes += [Outcome(ref=f"Exec[check {path}]", status="failed")] if "bad" in text and not noop else []
        elif path in written and "bad" in text:
            outcomes.append(Outcome(ref="Exec[reload]", status="failed", message="refresh: it returned 1"))
        elif path in written:
            outcomes.append(Outcome(ref="Exec[reload]", status="changed", refreshed=True))
    node.files |= written
    if not (noop or tags):
        node.files = {path: node.files[path] for path in desired_files(content)}
    statuses = {outcome.status for outcome in outcomes}
    status = next((status for status in ("failed", "changed") if status in statuses), "unchanged")
    report = RunReport(status=status, noop=noop, counts=Counts(total=len(content.resources)))
    return report.with_outcomes(outcomes), written
