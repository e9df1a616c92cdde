"""The pass that turns a syntax tree into closures, each of which takes a scope.

Each kind of node has a function that runs once, decides all that the syntax alone can tell, and returns a `Code`: a
closure that calls those of the node's children. A compile only calls closures, and never walks the tree.

A hash of facts travels as a `FactView` for as long as the code only indexes it, so that the read set names the one fact
that was used. `views` tells a node whether its caller can take one. If not, the node reads the whole hash.
"""

from collections.abc import Callable
from typing import Any, Final

from muster_language.errors import Place, Source
from muster_language.evaluator import access, calls, conditionals, declarations, expressions, operations, variables
from muster_language.evaluator.scope import Code
from muster_language.evaluator.tracer import statement_blocks
from muster_language.syntax import nodes

_VALUES: Final[dict[type[nodes.Node], Callable[["Builder", Any], Code]]] = {
    nodes.Literal: expressions.literal,
    nodes.Word: expressions.word,
    nodes.Regex: expressions.regex,
    nodes.Interpolation: expressions.interpolation,
    nodes.Heredoc: expressions.heredoc,
    nodes.ArrayLiteral: expressions.array,
    nodes.HashLiteral: expressions.hash_literal,
    nodes.Render: expressions.render,
    nodes.TypeName: access.type_name,
    nodes.Unary: operations.unary,
    nodes.Binary: operations.binary,
    nodes.ResourceDeclaration: declarations.resources,
    nodes.ResourceDefaults: declarations.defaults,
    nodes.ResourceOverride: declarations.override,
    nodes.Collector: declarations.collector,
    nodes.Relationship: declarations.relationship,
}

_VALUES_OR_VIEWS: Final[dict[type[nodes.Node], Callable[["Builder", Any, bool], Code]]] = {
    nodes.Variable: variables.variable,
    nodes.Assignment: variables.assignment,
    nodes.Access: access.access,
    nodes.Call: calls.call,
    nodes.Sequence: conditionals.sequence,
    nodes.If: conditionals.if_else,
    nodes.Case: conditionals.case,
    nodes.Selector: conditionals.selector,
}


class Builder:
    """The translator of one source's nodes to closures.

    They hold nothing of an environment, so they serve every snapshot.
    """

    def __init__(self, source: Source, *, in_alias: bool = False, runs_once: bool = False) -> None:
        self.source = source
        self.in_alias = in_alias
        self.remembers_types = not (in_alias or runs_once)
        self.match_setters = 0
        """Counts the expressions built that can set `$1`, so that only the conditionals around them restore it."""
        self.names_read: set[str] = set()
        self.statement_blocks: set[nodes.Sequence] = set()

    def place(self, node: nodes.Node) -> Place:
        return Place(self.source, node.start, node.end)

    def build_body(self, node: nodes.Node, views: bool = True) -> Code:
        """The body of a class, define, node or site manifest, whose statements a tracer runs one by one."""
        self.statement_blocks = set(statement_blocks(node))
        return self.build(node, views)

    def build(self, node: nodes.Node, views: bool = False) -> Code:
        """With `views`, the caller can take a `FactView` for a result, or ignores the result."""
        kind = type(node)
        if kind in _VALUES_OR_VIEWS:
            return _VALUES_OR_VIEWS[kind](self, node, views)
        if isinstance(node, nodes.Definition):
            return expressions.constant(None)
        return _VALUES[kind](self, node)
