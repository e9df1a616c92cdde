"""The manifests that run for every node, and the definitions in them."""

from collections.abc import Iterable
from typing import Any

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.errors import Place, PuppetError, did_you_mean
from muster_language.evaluator.definitions import Definition, NodeBlock
from muster_language.evaluator.scope import Code, Function
from muster_language.evaluator.units import Unit, claim, site_unit
from muster_language.regexp import Regexp


class Site:
    def __init__(self, units: Iterable[Unit]) -> None:
        self.units: list[Unit] = []
        self.definitions: dict[str, Definition] = {}
        self.functions: dict[str, Function] = {}
        self.aliases: dict[str, tuple[str, Code]] = {}
        self._nodes: dict[str, NodeBlock] = {}
        self._node_patterns: list[tuple[NodeBlock, Regexp]] = []
        self._places: dict[tuple[str, str], Place] = {}
        for unit in units:
            self.add(unit)

    def add(self, unit: Unit) -> None:
        for key, place in unit.places.items():
            claim(self._places, key, place)
        self.units.append(unit)
        self.definitions |= unit.definitions
        self.functions |= unit.functions
        self.aliases |= unit.aliases
        for block, pattern in unit.nodes:
            self._nodes[block.name] = block
            if pattern is not None:
                self._node_patterns.append((block, pattern))

    def node_block(self, name: str) -> tuple[NodeBlock | None, Any]:
        """The definition for a node, if the site has any, and the match of its regex if it has one."""
        if not self._nodes:
            return None, None
        for wanted in (name.lower(), "default"):
            if wanted in self._nodes:
                return self._nodes[wanted], None
            for block, pattern in self._node_patterns:
                if found := pattern.search(wanted):
                    return block, found
        place = next(iter(self._nodes.values())).place
        hint = did_you_mean(name, self._nodes) or "Add `node default { }` for the nodes that nothing else matches."
        raise PuppetError(f"No node definition matches {name}", place, hint)


def read_site(inputs: Inputs, layout: Layout) -> Site:
    return Site(filter(None, (inputs.parsed(path, site_unit) for path in layout.manifests())))
