"""The manifests that run for every node, and the definitions in them."""

import re
from collections.abc import Iterable
from typing import Any, Final

from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout
from muster_language.code.settings import Settings
from muster_language.errors import Place, PuppetError, did_you_mean
from muster_language.evaluator.definitions import Definition, NodeBlock
from muster_language.evaluator.scope import Code, Function
from muster_language.evaluator.units import Unit, claim, site_unit
from muster_language.syntax import nodes
from muster_language.syntax.validation import check_repeated_keys
from muster_language.values.regexp import Regexp

_SPELLED_OUT: Final = str.maketrans({"(": "LP", ")": "RP", "?": "QU", "<": "LT", ">": "GT", "!": "EX", "=": "EQ"})


class Site:
    """The environment's main manifests in order, with their definitions and nodes by name."""

    def __init__(self, units: Iterable[Unit], settings: Settings) -> None:
        self._settings = settings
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
        check_repeated_keys(unit.manifest, self._settings)
        for key, place in unit.places.items():
            claim(self._places, key, place)
        self.units.append(unit)
        self.definitions |= unit.definitions
        self.functions |= unit.functions
        self.aliases |= unit.aliases
        for definition in unit.nodes:
            for name in definition.names:
                block = NodeBlock(_node_title(name, self._settings.puppet), "", unit.source, [], definition.body)
                block.place = Place(unit.source, definition.start, definition.end)
                claim(self._places, ("node", block.name), block.place)
                self._nodes[block.name] = block
                if isinstance(name, nodes.Regex):
                    self._node_patterns.append((block, Regexp(name.source)))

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


def _node_title(name: nodes.Node, puppet: int) -> str:
    """A regex loses its punctuation. Puppet 8 spells out that of a look-around, so that it tells two nodes apart."""
    if not isinstance(name, nodes.Regex):
        return str(nodes.scalar_of(name)).lower()
    text = name.source.lower()
    if puppet >= 8:
        text = re.sub(r"\(\?[^)]*\)", lambda group: group[0].translate(_SPELLED_OUT), text)
    return "__node_regexp__" + re.sub(r"[^-\w:.]", "", text, flags=re.ASCII).lstrip(".")


def read_site(inputs: Inputs, layout: Layout, settings: Settings) -> Site:
    return Site(filter(None, (inputs.parsed(path, site_unit) for path in layout.manifests())), settings)
