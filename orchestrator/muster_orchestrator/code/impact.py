"""The first half of the answer to "what does this code touch?": what can be told without compiling.

It compares what each node has with the code that it would get. A node is untouched only if its stored catalog is known
to be what it has applied, and none of that catalog's reads is answered differently. `survey` compiles the others.

A version of the node groups is for every environment, and changes no code. So it touches a node only through what the
node is given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Final

from sqlalchemy import Connection, Row, select

from muster_model.confinement import covers
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.groups import NODE_GROUPS
from muster_model.groups.classification import Classification, Conflicting
from muster_model.plugins import runs_on_nodes
from muster_model.reads import CodeChange
from muster_model.states import NodeStatus
from muster_model.wording import some_names
from muster_orchestrator.catalogs.publishing import is_proven
from muster_orchestrator.catalogs.records import read_content, read_files
from muster_orchestrator.code.previews import Subject
from muster_orchestrator.confinement import confined_patterns
from muster_orchestrator.inventory.exports import lacks_collected
from muster_orchestrator.inventory.groups import expected_classifications
from muster_orchestrator.inventory.nodes import active, is_frozen
from muster_orchestrator.inventory.residents import residents
from muster_orchestrator.inventory.workers import may_classify
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import all_environments
from muster_orchestrator.store.groups import live_version, read_groups
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.tables import catalogs, factsets, nodes, pins

NodeRecord = Row[*tuple[Any, ...]]
_NODES: Final = (
    select(
        *nodes.c["name", "environment", "version", "status", "applied", "partial", "branch", "unrefreshed"],
        nodes.c.pull_only,
        catalogs.c.environment.label("catalog_environment"),
        catalogs.c.version.label("catalog_version"),
        *catalogs.c["digest", "current", "file_reads", "reads", "classification", "exports_held", "groups", "origins"],
        # Facts from a later noop run may lead the code to other files.
        (catalogs.c.checked_at >= factsets.c.at).label("has_last_facts"),
        pins.c.environment.label("pinned_in"),
        lacks_collected.label("lacks_collected"),
        is_frozen.label("frozen"),
    )
    .outerjoin(catalogs, catalogs.c.node == nodes.c.name)
    .outerjoin(factsets, factsets.c.node == nodes.c.name)
    .outerjoin(pins, pins.c.node == nodes.c.name)
    .where(active)
    .order_by(nodes.c.name)
)


@dataclass(frozen=True)
class Impact:
    """What one node has, and how far that is known to hold under some code."""

    node: str
    environment: str
    """Its own. A node that has never asked for a catalog counts as production's."""
    home: str
    """The one that it is taken to ask for. That is production where its own was chosen for it."""
    deployed: str | None
    """The version that its environment has."""
    is_own: bool
    """It belongs to the environment that the code is for."""
    holds: bool
    """Its stored catalog is what it would get, unless its classifier or what it collects says otherwise."""
    doubts: tuple[str, ...]
    """Why it may change in ways that no comparison of catalogs can show."""
    plugins: tuple[str, ...]
    """The changed files that it may run."""
    subjects: frozenset[Subject]
    """What its stored catalog asked of the fleet."""
    may_be_reclassified: bool
    classification: str | None
    branch: tuple[str, str] | None
    """The environment and version of another environment's catalog, which it has applied in full."""
    is_intact: bool
    """It has nothing of any catalog but the one that it is compared by."""
    is_exposed: bool
    """It has had code that never went live."""
    is_failing: bool
    lacks_catalog: bool
    """Its last compile failed."""
    unrefreshed: tuple[str, ...]
    frozen: bool
    pull_only: bool


def assess(
    connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, environment: str, version: str
) -> list[Impact]:
    """For each node by name, of any environment: exports cross environments, and so may a classifier's answer.

    Neither crosses into a confined environment or out of it, so only the nodes on this side of that are assessed.
    """
    assessor = _Assessor(connection, cipher, snapshots, environment, version)
    rows = connection.execute(_NODES).all()
    patterns = [] if environment == NODE_GROUPS else confined_patterns(connection)
    if covers(patterns, environment):
        own = residents(connection, cipher, environment)
        rows = [row for row in rows if row.name in own]
    elif patterns:
        confined = cache(lambda name: name is not None and covers(patterns, name))
        rows = [
            row for row in rows if not confined(row.catalog_environment) or assessor.is_given(row.name, environment)
        ]
    return [assessor.impact(row) for row in rows]


def possibly_touched(impacts: Sequence[Impact]) -> list[Impact]:
    """The answer without a survey. Any changed catalog may export anything, so it touches every collector."""
    direct = {
        each.node for each in impacts if each.is_own and (each.doubts or each.may_be_reclassified or not each.holds)
    }
    return [each for each in impacts if each.node in direct or (direct and each.subjects)]


class _Assessor:
    """Judges nodes against one version. Nodes of one role read the same files, so each verdict is kept."""

    def __init__(
        self, connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, environment: str, version: str
    ) -> None:
        self._connection = connection
        self._cipher = cipher
        self._snapshots = snapshots
        self._environment = environment
        self._version = version
        self._deployed = {row["name"]: row["version"] for row in all_environments(connection)}
        self._of_groups = environment == NODE_GROUPS
        self._may_classify = may_classify(connection)
        groups = read_groups(connection, cipher, version if self._of_groups else live_version(connection))
        self._expected = expected_classifications(connection, groups)
        self._change = cache(self._find_change)
        self._files_hold = cache(self._check_files)
        self._plugins = cache(self._find_plugins)
        self._is_proven = cache(lambda version: is_proven(connection, environment, version))

    def impact(self, row: NodeRecord) -> Impact:
        environment = row.environment or DEFAULT_ENVIRONMENT
        is_own = self._of_groups or environment == self._environment
        is_exposed = is_own and self._is_exposed(row)
        plugins = self._changed_plugins(row) if is_own and not self._of_groups else ()
        reads = row.reads or {"exports": (), "queries": ()}
        subjects = {("exported", kind) for kind in reads["exports"]} | {("query", text) for text in reads["queries"]}
        is_whole_branch = row.branch is not None and not row.partial and row.status != NodeStatus.FAILED
        return Impact(
            node=row.name,
            environment=environment,
            home=DEFAULT_ENVIRONMENT if row.origins and "environment" in row.origins else environment,
            deployed=self._deployed.get(environment),
            is_own=is_own,
            holds=is_own and self._holds(row),
            doubts=tuple(self._doubts(row, plugins, is_exposed=is_exposed)) if is_own else (),
            plugins=plugins,
            subjects=frozenset(subjects),
            may_be_reclassified=self._may_classify or self._is_given_otherwise(row),
            classification=row.classification,
            branch=(row.branch, row.version) if is_whole_branch else None,
            is_intact=is_whole_branch or not (row.partial or row.branch or _lacks_its_catalog(row)),
            is_exposed=is_exposed,
            is_failing=row.status == NodeStatus.FAILED,
            lacks_catalog=row.status == NodeStatus.FAILED and not row.current,
            unrefreshed=tuple(row.unrefreshed),
            frozen=row.frozen,
            pull_only=row.pull_only,
        )

    def is_given(self, node: str, environment: str) -> bool:
        expected = self._expected.get(node)
        return isinstance(expected, Classification) and expected.environment == environment

    def _is_given_otherwise(self, row: NodeRecord) -> bool:
        expected = self._expected.get(row.name, Classification())
        return isinstance(expected, Conflicting) or expected.digest != (row.classification or "")

    def _holds(self, row: NodeRecord) -> bool:
        if self._of_groups:
            # A compile that failed may have failed for its groups.
            return not (self._is_exposed(row) or (row.status == NodeStatus.FAILED and not row.current))
        if not (row.current and row.has_last_facts) or row.catalog_environment != self._environment:
            return False
        # Only a worker can ask a probe, and a query's answer can change with any node's facts or reports.
        if row.reads["uncacheable"] or row.reads.get("probes") or row.reads["queries"]:
            return False
        if row.lacks_collected or row.exports_held or row.branch:
            return False
        return self._files_hold(row.file_reads, row.catalog_version)

    def _is_exposed(self, row: NodeRecord) -> bool:
        if self._of_groups:
            return row.pinned_in == NODE_GROUPS or bool(row.exports_held and not self._is_proven(row.groups or ""))
        is_held = row.catalog_environment == self._environment and row.exports_held
        return row.pinned_in == self._environment or (is_held and not self._is_proven(row.catalog_version))

    def _doubts(self, row: NodeRecord, plugins: Sequence[str], *, is_exposed: bool) -> Iterator[str]:
        if self._of_groups:
            yield from ["It has had node groups that are not live"] if is_exposed else ()
            return
        if plugins:
            yield f"Code that runs on the node changes, and no catalog shows to what effect: {some_names(plugins)}"
        if row.branch:
            yield f"It has applied the code of the environment {row.branch}"
        elif row.partial:
            yield "It has applied only some of its catalog"
        elif _lacks_its_catalog(row):
            yield "It has not reported applying its last catalog"
        if is_exposed:
            yield "It has had code that is not live"

    def _changed_plugins(self, row: NodeRecord) -> tuple[str, ...]:
        had = (row.branch and row.version) or row.catalog_version or self._deployed.get(self._environment)
        if had is None:
            return ()
        for_all, with_deferred = self._plugins(had)
        if for_all == with_deferred:
            return for_all
        content = read_content(self._connection, self._cipher, row.name)
        return with_deferred if content is None or content.holds_deferred() else for_all

    def _find_change(self, old: str) -> CodeChange | None:
        before, after = (self._snapshots.find(self._connection, version) for version in (old, self._version))
        return None if before is None or after is None else CodeChange(before, after)

    def _check_files(self, reads: str, old: str) -> bool:
        change = self._change(old)
        if change is None or change.alters_settings:
            return False
        return not any(change.alters((kind, path)) for kind, path in read_files(self._connection, self._cipher, reads))

    def _find_plugins(self, old: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The changed files that any node may run, and those that a node with a Deferred value may."""
        change = self._change(old)
        if change is None:
            unknown = ("(its own code is no longer kept)",)
            return unknown, unknown
        paths = sorted(change.paths())
        for_all = tuple(path for path in paths if runs_on_nodes(path, with_deferred=False))
        return for_all, tuple(path for path in paths if runs_on_nodes(path, with_deferred=True))


def _lacks_its_catalog(row: NodeRecord) -> bool:
    return bool(row.applied) and row.digest is not None and row.applied != row.digest
