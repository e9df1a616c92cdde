"""The two things that a runbook's syntax adds to the language: `plan`, and the block of `apply`.

Both are turned into what the parser knows already. `plan name() { }` is read as a function's definition, and
`apply(...) { }` as a call with an empty lambda. `RunbookBuilder` then parses the text between its braces as a manifest.
"""

import re
from dataclasses import dataclass, field
from typing import Final

from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.builder import Builder
from muster_language.evaluator.expressions import value_list
from muster_language.evaluator.scope import RESERVED, Code, Scope
from muster_language.evaluator.units import Unit
from muster_language.syntax import nodes
from muster_language.syntax.parser import parse_manifest
from muster_language.syntax.tokens import Token
from muster_language.values import Hash, Value

_FOR_CATALOGS: Final = (
    nodes.ResourceDeclaration,
    nodes.ResourceDefaults,
    nodes.ResourceOverride,
    nodes.Collector,
    nodes.Relationship,
)


@dataclass(frozen=True)
class Manifest:
    """The body of an apply block, which is the last argument of the function `apply`."""

    unit: Unit
    variables: Hash = field(default_factory=dict)
    """Beside those of the runbook."""


def parse_runbook_code(source: Source) -> nodes.Manifest:
    return parse_manifest(source, _in_known_syntax)


def _in_known_syntax(tokens: list[Token]) -> list[Token]:
    known: list[Token] = []
    opened_by_apply: list[bool] = []
    at = 0
    while at < len(tokens):
        kind, text, start, end = token = tokens[at]
        after = tokens[min(at + 1, len(tokens) - 1)][0]
        known.append(("function", text, start, end) if (kind, text, after) == ("NAME", "plan", "NAME") else token)
        at += 1
        if kind in ("(", "GROUP"):
            words = [each[1] for each in known[-3:-1]]
            opened_by_apply.append(words[-1:] == ["apply"] and words[0] not in ("plan", "."))
        elif kind == ")" and opened_by_apply and opened_by_apply.pop() and after == "{":
            known += [("|", "|", end, end), ("|", "|", end, end), tokens[at]]
            at = _closing_brace(tokens, at)
    return known


def _closing_brace(tokens: list[Token], opening: int) -> int:
    """Failing that, where the tokens end."""
    depth = 0
    for at in range(opening, len(tokens)):
        kind = tokens[at][0]
        depth += (kind == "{") - (kind == "}")
        if not depth or kind in ("END", "FAULT"):
            break
    return at


class RunbookBuilder(Builder):
    """Builds code that runs outside any catalog, where `$facts` and `$trusted` are names like any other."""

    def build(self, node: nodes.Node, views: bool = False) -> Code:
        if isinstance(node, _FOR_CATALOGS):
            raise PuppetError("In a runbook, resources belong in an apply block", self.place(node))
        if isinstance(node, nodes.Call) and node.name == "apply" and node.block:
            return self._apply(node, node.block)
        if isinstance(node, nodes.Assignment) and getattr(node.target, "name", "") in RESERVED:
            return self._assignment(node)
        return super().build(node)

    def _apply(self, node: nodes.Call, block: nodes.Lambda) -> Code:
        arguments, place = value_list(self, node.arguments, False), self.place(node)
        # Blanks stand for the text before it, so that its places are those of the file.
        text, inside = self.source.text, block.body.start + 1
        alone = re.sub(".", " ", text[:inside]) + text[inside : block.body.end - 1]
        manifest = Manifest(Unit(Source(self.source.path, alone)))

        def apply(scope: Scope) -> Value:
            given = [*arguments(scope), manifest]
            scope.compilation.place = place
            try:
                return scope.compilation.call(scope, "apply", given)
            except PuppetError as error:
                raise error.at(place) from None

        return apply

    def _assignment(self, node: nodes.Assignment) -> Code:
        assert isinstance(node.target, nodes.Variable)
        name, code = node.target.name, self.build(node.value)

        def assign(scope: Scope) -> Value:
            if name in scope.variables:
                raise PuppetError(f"${name} cannot be assigned twice", Place(self.source, node.start, node.end))
            scope.variables[name] = code(scope)
            return scope.variables[name]

        return assign
