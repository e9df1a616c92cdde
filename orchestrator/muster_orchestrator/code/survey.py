"""The one answer to "what does this code touch?", which plans, deploys and rollbacks share, of node groups too.

`impact` names the nodes whose stored catalogs may not hold. The first round compiles those, and compares each with
what its node has. What their catalogs would export, or show to queries, goes into a `Forecast`. Each later round
compiles the nodes that would get other answers from it, until nothing moves. What stays unknown is a doubt, and a node
with a doubt is touched.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Final

from muster_model.catalog import CatalogContent
from muster_model.diff import MAX_DIFF_BYTES, ResourceChange, catalog_changes
from muster_model.groups import NODE_GROUPS
from muster_model.item_pool import ItemPool
from muster_model.likeness import OwnWords
from muster_model.native_types import types_without_ruby
from muster_model.redaction import Secrets
from muster_model.wording import some_names
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.code.effects import applied_types, change_keys, evidence_of, key_of, plugins_key
from muster_orchestrator.code.forecast import Forecast
from muster_orchestrator.code.impact import Impact, assess
from muster_orchestrator.code.previews import Preview, Previewer, Question, Subject
from muster_orchestrator.code.versions import require_version
from muster_orchestrator.confinement import is_confined
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.jobs.proof import Evidence
from muster_orchestrator.store.blobs import read_blob
from muster_orchestrator.store.deploys import all_environments
from muster_orchestrator.store.groups import live_version

MOST_ROUNDS: Final = 10
"""Nodes whose exports follow what they collect may never settle."""


@dataclass
class Finding:
    """What some code would mean for one node."""

    impact: Impact
    compiled: bool = False
    changes: list[ResourceChange] = field(default_factory=list)
    error: str | None = None
    """Why it would get no catalog."""
    already_fails: bool = False
    """The deployed code gives it the same error."""
    doubts: list[str] = field(default_factory=list)
    """Why it may change in ways that `changes` can't show."""
    notes: list[str] = field(default_factory=list)
    own_words: dict[str, str] = field(default_factory=dict)
    keys: set[bytes] = field(default_factory=set)
    """One for each distinct change."""
    evidence: Evidence = field(default_factory=Evidence)
    sources: frozenset[Subject] = frozenset()
    """The answers through which other nodes' changes change it."""
    feeds: set[Subject] = field(default_factory=set)
    """The answers through which it changes others."""

    @property
    def differs(self) -> bool:
        return bool(self.changes) or (self.error is not None and not self.already_fails)

    @property
    def is_touched(self) -> bool:
        return self.differs or bool(self.doubts or self.feeds)


class Survey:
    """Works out, once, what one version would change if its environment had it."""

    def __init__(self, context: AppContext, previewer: Previewer, environment: str, version: str) -> None:
        self._context = context
        self._previewer = previewer
        self._environment = environment
        self._version = version
        self._of_groups = environment == NODE_GROUPS
        with context.database.read() as connection:
            require_version(connection, context.snapshots, environment, version)
            self._live_groups = live_version(connection) if self._of_groups else ""
            impacts = assess(connection, context.cipher, context.snapshots, environment, version)
            deployed = [each["name"] for each in all_environments(connection)] if self._of_groups else []
            self._confined = {name for name in deployed if is_confined(connection, name)}
            """A survey of the groups forecasts the answers of the rest of the fleet, which these must not get."""
        self._apart = {impact.node for impact in impacts if impact.environment in self._confined}
        self._impacts = {impact.node: impact for impact in impacts}
        self._subjects = {impact.node: impact.subjects for impact in impacts}
        self._findings: dict[str, Finding] = {}
        self._pool = ItemPool()
        self._forecast = Forecast(context, environment, self._pool)
        self._blob = lru_cache(256)(self._read_blob)
        self._without_ruby = lru_cache(256)(self._find_native_types)

    def run(
        self, only: Collection[str] | None = None, on_finding: Callable[[Finding], None] = lambda _: None
    ) -> list[Finding]:
        """A finding for each node that had to be looked at, by name. `on_finding` also hears of early ones."""
        wanted = self._impacts.keys() if only is None else self._impacts.keys() & only
        # Any other node may export what one of the wanted collects.
        needed = self._impacts if any(self._subjects[name] for name in wanted) else wanted
        self._first_round(needed, on_finding)
        if needed is wanted and any(self._subjects[name] for name in wanted):
            self._first_round(self._impacts.keys() - wanted, on_finding)
        self._follow_chains(on_finding)
        return [self._findings[name] for name in sorted(self._findings) if name in wanted]

    def own_nodes(self) -> list[str]:
        return [name for name, impact in self._impacts.items() if impact.is_own]

    def _first_round(self, names: Collection[str], on_finding: Callable[[Finding], None]) -> None:
        impacts = [self._impacts[name] for name in sorted(names)]
        asked = [each for each in impacts if each.may_be_reclassified or (each.is_own and not each.holds)]
        for question, preview in self._previewer.ask(map(self._first_question, asked), self._pool):
            if finding := self._first_finding(self._impacts[question.node], preview):
                self._note(finding, on_finding)
        for impact in impacts:
            if impact.is_own and (impact.doubts or impact.is_failing) and impact.node not in self._findings:
                self._note(self._compare(impact, Preview()), on_finding)

    def _first_finding(self, impact: Impact, preview: Preview) -> Finding | None:
        if preview.environment in self._confined:
            self._apart.add(impact.node)
        if self._of_groups and preview.content and (new := preview.environment or impact.home) != impact.environment:
            doubt = f"It moves from {impact.environment} to {new}, whose plugins may give it other facts"
            impact = self._impacts[impact.node] = replace(impact, doubts=(*impact.doubts, doubt))
        if not self._of_groups and impact.is_own and preview.environment not in ("", self._environment):
            self._subjects[impact.node] = frozenset()
            return Finding(impact, notes=[f"Its groups or classifier have moved it to {preview.environment}"])
        if not (preview.content or preview.error or preview.obstacle):
            return None
        if not impact.is_own:
            if preview.environment != self._environment:
                return None
            doubt = (
                f"Its groups or classifier have moved it here from {impact.environment}, whose plugins gave its facts"
            )
            impact = replace(impact, is_own=True, environment=self._environment, doubts=(doubt,))
            self._impacts[impact.node] = impact
        return self._compare(impact, preview)

    def _first_question(self, impact: Impact) -> Question:
        known = impact.classification if impact.holds or not impact.is_own else None
        return replace(self._question(impact), known_classification=known, check_environment=not self._of_groups)

    def _question(self, impact: Impact) -> Question:
        """Asks what the node would get from the surveyed version."""
        if self._of_groups:
            return Question(impact.node, impact.home, "", groups=self._version)
        return Question(impact.node, self._environment, self._version)

    def _follow_chains(self, on_finding: Callable[[Finding], None]) -> None:
        own_keys = {name: finding.keys for name, finding in self._findings.items()}
        given: dict[str, Mapping[Subject, bytes]] = {}
        for _ in range(MOST_ROUNDS):
            questions = self._outdated(given)
            if not questions:
                break
            for question, preview in self._previewer.ask(questions, self._pool):
                given[question.node] = question.given
                finding = self._compare(self._impacts[question.node], preview)
                if preview.classification is None and preview.obstacle is None:
                    finding.doubts.append("A worker of an earlier release compiled it, without the changed exports")
                if finding.keys != own_keys.get(question.node, set()):
                    finding.sources = frozenset(question.given)
                self._note(finding, on_finding)
        else:
            for question in self._outdated(given):
                finding = self._findings.setdefault(question.node, Finding(self._impacts[question.node]))
                finding.doubts.append(f"What it collects was still changing after {MOST_ROUNDS} rounds")
        for subject in {subject for finding in self._findings.values() for subject in finding.sources}:
            for name in self._forecast.sources(subject):
                self._findings[name].feeds.add(subject)

    def _outdated(self, given: Mapping[str, Mapping[Subject, bytes]]) -> list[Question]:
        """The nodes whose last compile had other answers than the forecast has."""
        answers = self._forecast.changed_answers({subject for each in self._subjects.values() for subject in each})
        questions = []
        for name, subjects in self._subjects.items():
            if name in self._apart:
                continue
            impact, finding = self._impacts[name], self._findings.get(name)
            # A compile that failed tells of no reads, and may have failed for want of any answer.
            wanted = answers if finding and finding.error else {key: answers[key] for key in subjects & answers.keys()}
            had = {key: rows for key, rows in given.get(name, {}).items() if key in subjects or wanted is answers}
            if wanted != had and impact.is_own:
                questions.append(replace(self._question(impact), given=wanted))
            elif wanted != had and impact.deployed is not None:
                questions.append(Question(name, impact.environment, impact.deployed, wanted))
        return questions

    def _note(self, finding: Finding, on_finding: Callable[[Finding], None]) -> None:
        self._findings[finding.impact.node] = finding
        on_finding(finding)

    def _compare(self, impact: Impact, preview: Preview) -> Finding:
        """A preview with nothing in it stands for the stored catalog."""
        finding = Finding(impact, compiled=bool(preview.content or preview.error), doubts=list(impact.doubts))
        if preview.obstacle:
            finding.doubts.append(preview.obstacle)
            return finding
        with self._context.database.read() as connection:
            stored = read_content(connection, self._context.cipher, impact.node, self._pool)
            facts = read_facts(connection, self._context.cipher, impact.node)
        own = OwnWords.of(impact.node, facts["facts"] if facts else {})
        finding.own_words = own.words
        if finding.compiled:
            self._forecast.note(impact.node, preview.content)
        if preview.error is not None:
            self._note_failure(finding, preview.error, stored, own)
            return finding
        if preview.reads is not None:
            exports, queries = preview.reads.exports, preview.reads.queries
            asked = [*(("exported", kind) for kind in exports), *(("query", text) for text in queries)]
            self._subjects[impact.node] = frozenset(asked)
            if preview.reads.uncacheable:
                reasons = Secrets.of(preview.content or CatalogContent()).blank(some_names(preview.reads.uncacheable))
                finding.doubts.append(f"Its catalog may come out otherwise at each compile: {reasons}")
        if finding.compiled and impact.is_own and impact.lacks_catalog:
            finding.doubts.append("Its last request got no catalog, and with this code it would get one")
        after = preview.content or stored or CatalogContent()
        before = self._what_it_has(finding, stored)
        secrets = self._pool.secrets(before, after)
        finding.changes = catalog_changes(before, after, self._blob, secrets)
        finding.keys = change_keys(before, after, finding.changes, own) if finding.changes else set()
        finding.evidence = evidence_of(before, after, secrets, impact.unrefreshed if impact.is_exposed else ())
        if impact.plugins:
            finding.keys.add(plugins_key(impact.plugins, after))
        finding.notes += self._remarks(finding, before, after)
        return finding

    def _what_it_has(self, finding: Finding, stored: CatalogContent | None) -> CatalogContent:
        impact = finding.impact
        if impact.branch and (content := self._compile(impact.node, *impact.branch).content):
            return content
        if stored is not None:
            return stored
        finding.notes.append("It has applied no catalog, so it is compared with what the deployed code gives it")
        return self._compile(impact.node, impact.environment, impact.deployed).content or CatalogContent()

    def _note_failure(self, finding: Finding, error: str, stored: CatalogContent | None, own: OwnWords) -> None:
        impact = finding.impact
        deployed = self._compile(impact.node, impact.environment, impact.deployed)
        finding.error = Secrets.of(*filter(None, (stored, deployed.content))).blank(error)
        finding.already_fails = deployed.error == error
        if not finding.already_fails:
            finding.keys = {key_of(own.set_aside(error))}

    def _compile(self, node: str, environment: str, version: str | None) -> Preview:
        with self._context.database.read() as connection:
            if version is None or self._context.snapshots.find(connection, version) is None:
                return Preview()
        ((_, preview),) = self._previewer.ask(
            [Question(node, environment, version, groups=self._live_groups)], self._pool
        )
        return preview

    def _remarks(self, finding: Finding, before: CatalogContent, after: CatalogContent) -> Iterator[str]:
        impact = finding.impact
        if impact.is_failing:
            yield "Its last run failed, so it may lack more of its catalog than is shown"
        if impact.frozen and finding.is_touched:
            yield "It is frozen, and changes only once it is thawed"
        if not impact.is_own and finding.changes:
            yield f"It is in {impact.environment}, and collects or queries what changes"
        native = self._without_ruby(impact.deployed if self._of_groups else self._version)
        had, needed = (applied_types(content) - native for content in (before, after))
        has_library = impact.pull_only or (bool(had) and not impact.is_failing)
        if needed and not has_library:
            types = some_names(sorted(needed))
            yield f"It can apply {types} only with the Puppet library, which it has not been seen to have"

    def _find_native_types(self, version: str | None) -> Set[str]:
        with self._context.database.read() as connection:
            return types_without_ruby(self._context.snapshots.require(connection, version).files if version else {})

    def _read_blob(self, digest: str) -> bytes | None:
        with self._context.database.read() as connection:
            return read_blob(connection, self._context.cipher, digest, MAX_DIFF_BYTES)
