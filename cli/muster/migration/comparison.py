"""Compiles each node, and says how its catalog differs from the one that Puppet gave."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from muster.code_options import Code
from muster.facts_file import facts_files
from muster.migration.needs import bridged_types, obstacles
from muster.migration.saved import Record, SavedNode, read_catalog, read_puppetdb
from muster.node_options import NodeChoice
from muster.operator.options import Problem
from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.code.memory import Memory
from muster_language.compiler import Environment
from muster_language.errors import PuppetError
from muster_language.node import Node
from muster_orchestrator.catalogs.content import Content
from muster_orchestrator.catalogs.difference import catalog_changes


class SavedInventory:
    """Without saved exports it gives none, and the differences show what Puppet collected."""

    def __init__(self, nodes: dict[str, SavedNode]) -> None:
        self._by_type: dict[str, list[Record]] = {}
        for node in nodes.values():
            for export in node.exports:
                self._by_type.setdefault(export["type"], []).append({**export, "certname": node.name})

    def exported(self, type_name: str) -> list[Record]:
        return self._by_type.get(type_name, [])

    def query(self, query: str) -> list[Any]:
        raise PuppetError("puppetdb_query needs a fleet, so this node can't be checked here")


def compare_fleet(code: Code, facts: Path, catalogs: Path, exports: list[Path]) -> Iterator[Record]:
    """For each node: `name`, `status` (identical, different or failed), `changes`, `error`, `bridged`, `obstacles`."""
    saved = {path.stem: path for path in sorted(catalogs.glob("*.json")) if not path.name.startswith(".")}
    if not saved:
        raise Problem(f"{catalogs} holds no catalogs. Name each node's file NAME.json.")
    files = facts_files(str(facts)) if facts.is_dir() else {}
    known = read_puppetdb([] if files else [facts], exports)
    inventory = SavedInventory(known)
    with code.open() as environment:
        layout = Layout(Inputs(environment.tree, Memory(environment.tree), {}), environment.settings)
        for name, path in saved.items():
            result: Record = {"name": name, "status": "failed", "error": None}
            result |= {"changes": [], "bridged": [], "obstacles": []}
            try:
                if name in files:
                    node = NodeChoice(name, files[name]).load()
                elif name in known and (values := known[name].facts) is not None:
                    node = Node(name, values, known[name].extensions)
                else:
                    raise Problem(f"{facts} has no facts of this node")
                result |= _compare(environment, layout, node, inventory, read_catalog(path))
            except (PuppetError, Problem) as error:
                result["error"] = str(error)
            yield result


def _compare(environment: Environment, layout: Layout, node: Node, inventory: SavedInventory, theirs: Record) -> Record:
    wanted = theirs.get("environment") or environment.settings.environment
    if wanted != environment.settings.environment:
        raise Problem(f"Its catalog is of the environment {wanted}. Check it with that code and --environment.")
    with redirect_stdout(sys.stderr):
        compiled = environment.compile(node, inventory)
    ours = compiled.catalog
    changes = catalog_changes(
        Content(_plain(theirs)), Content(_plain(ours), secrets=list(compiled.secrets)), lambda digest: None
    )
    before, after = set(theirs["classes"]), set(ours["classes"])
    if before != after:
        classes = {"name": "(classes)", "before": sorted(before - after), "after": sorted(after - before)}
        changes.append({"resource": "Catalog", "action": "changed", "exported": False, "parameters": [classes]})
    return {
        "status": "different" if changes else "identical",
        "changes": changes,
        "bridged": bridged_types(ours, node.facts, layout),
        "obstacles": obstacles(ours),
    }


def _plain(catalog: Record) -> Record:
    """An agent's copy of a catalog spells the main class otherwise, and drops any name that repeats its title."""
    resources = []
    for resource in catalog["resources"]:
        title = "main" if (resource["type"], resource["title"]) == ("Class", "Main") else resource["title"]
        parameters = dict(resource.get("parameters", {}))
        if parameters.get("name") == title:
            del parameters["name"]
        resources.append(resource | {"title": title, "parameters": parameters})
    edges = [
        {end: "Class[main]" if ref == "Class[Main]" else ref for end, ref in edge.items()} for edge in catalog["edges"]
    ]
    return {"resources": resources, "edges": edges}
