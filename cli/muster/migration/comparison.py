"""Compiles each node, and says how its catalog differs from the one that Puppet gave."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from muster.migration.needs import obstacles
from muster.migration.puppet_version import find_puppet_version
from muster.offline.facts_file import facts_files
from muster.offline.inventory import SavedInventory
from muster.offline.saved import catalog_files, read_catalog, read_puppetdb
from muster.options.code import Code
from muster.options.fleet import OfflineFleet
from muster.options.node import NodeChoice
from muster_agent.types.bridged import bridged_types
from muster_language import Compiled, Environment, Inventory, Node, PuppetError, layout_of
from muster_model.catalog import CatalogContent, CatalogDocument
from muster_model.comparison import changes_from_puppet
from muster_model.diff import ResourceChange
from muster_model.puppetdb.saved import SavedNode
from muster_orchestrator.mounts.config import Mount


@dataclass(frozen=True)
class NodeComparison:
    """What `migrate check` found for one node."""

    name: str
    status: Literal["identical", "different", "failed"]
    error: str | None = None
    changes: list[ResourceChange] = field(default_factory=list)
    bridged: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)


def compare_fleet(
    code: Code, fleet: OfflineFleet, facts: Path, catalogs: Path, mounts: Mapping[str, Mount]
) -> Iterator[NodeComparison]:
    saved = catalog_files(catalogs)
    if not saved:
        raise PuppetError(f"{catalogs} holds no catalogs. Name each node's file NAME.json.")
    files = facts_files(str(facts)) if facts.is_dir() else {}
    known = read_puppetdb([] if files else [facts], fleet.exports)
    inventory = SavedInventory(replace(fleet, facts=facts, catalogs=catalogs), skip_unreadable=True)
    if not code.puppet_is_chosen:
        code = replace(code, puppet=find_puppet_version(_saved_facts(files, known.values())))
    with code.open() as environment:
        checker = _NodeChecker(environment, inventory, mounts)
        for name, path in saved.items():
            try:
                if name in files:
                    node = NodeChoice(name, files[name]).load()
                elif name in known and known[name].facts is not None:
                    node = Node(name, known[name].facts or {}, known[name].extensions)
                else:
                    raise PuppetError(f"{facts} has no facts of this node")
                result = checker.check(fleet.classified(node), read_catalog(path).catalog)
            except PuppetError as error:
                result = NodeComparison(name, "failed", str(error))
            yield result


def _saved_facts(files: Mapping[str, str], known: Iterable[SavedNode]) -> Iterator[Mapping[str, Any]]:
    """A file that can't be read is passed over here, and fails its node later."""
    yield from (node.facts for node in known if node.facts)
    for name, path in files.items():
        with suppress(PuppetError):
            yield NodeChoice(name, path).load().facts


class _NodeChecker:
    """Compiles nodes in one environment, and compares each catalog with Puppet's."""

    def __init__(self, environment: Environment, inventory: Inventory, mounts: Mapping[str, Mount]) -> None:
        self._mounts = mounts
        self._environment = environment
        self._inventory = inventory
        self._layout = layout_of(environment.tree, environment.settings)
        self._with_other_placeholders = None
        seed = environment.settings.placeholder_seed
        if seed is not None:
            settings = replace(environment.settings, placeholder_seed=seed + 1)
            self._with_other_placeholders = environment.compiler.environment(environment.tree, settings)

    def check(self, node: Node, theirs: CatalogDocument) -> NodeComparison:
        name = self._environment.settings.environment
        wanted = theirs.get("environment") or name
        if wanted != name:
            raise PuppetError(f"Its catalog is of the environment {wanted}. Check it with that code and --environment.")
        compiled = self._compile(self._environment, node)
        ours = CatalogContent(compiled.catalog, secrets=list(compiled.secrets))
        again = None
        if self._with_other_placeholders is not None:
            again = self._compile(self._with_other_placeholders, node).catalog
        changes = changes_from_puppet(theirs, ours, again)
        return NodeComparison(
            node.name,
            "different" if changes else "identical",
            changes=changes,
            bridged=bridged_types(ours.catalog, node.facts, self._layout),
            obstacles=obstacles(ours.catalog, node.name, self._mounts),
        )

    def _compile(self, environment: Environment, node: Node) -> Compiled:
        with redirect_stdout(sys.stderr):
            return environment.compile(node, self._inventory)
