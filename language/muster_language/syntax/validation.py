"""The rules that code must keep beyond its grammar."""

import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Final

from muster_language.code.settings import Settings
from muster_language.errors import Place, PuppetError, Source
from muster_language.syntax import nodes
from muster_language.syntax.embedded import check_syntax
from muster_language.syntax.nodes import Node
from muster_language.values import DEFAULT, MISSING, to_key

_DEFINITION_NAME: Final = re.compile(r"[a-z]\w*+(?>(?:::[a-z]\w*+)*)")
_PARAMETER_NAME: Final = re.compile(r"[a-z_]\w*")
_HOST_NAME: Final = re.compile(r"[-\w.]*", re.ASCII)
_TYPE_NAMES: Final = frozenset(
    {"any", "array", "boolean", "collection", "enum", "float", "hash", "init", "integer", "numeric", "object"}
    | {"optional", "pattern", "regexp", "runtime", "scalar", "semver", "semverrange", "sensitive", "string", "struct"}
    | {"timespan", "timestamp", "tuple", "type", "typeset", "unit", "variant"}
)
_PLAIN_VALUES: Final = frozenset(
    {nodes.Literal, nodes.Word, nodes.TypeName, nodes.Regex, nodes.Interpolation, nodes.Heredoc, nodes.Variable}
    | {nodes.ArrayLiteral, nodes.HashLiteral, nodes.Access, nodes.Selector}
)


def repeated_key(literal: nodes.HashLiteral) -> Node | None:
    """The first key that is written in a hash a second time."""
    seen = set()
    for key, _ in literal.entries:
        value = nodes.scalar_of(key)
        if value is not MISSING and to_key(value) in seen:
            return key
        seen.add(to_key(value))
    return None


def repetition(source: Source, key: Node) -> tuple[str, Place]:
    return f"The key {source.text[key.start : key.end]} is in this hash twice", Place(source, key.start, key.end)


def check_repeated_keys(parsed: nodes.Manifest | nodes.Template, settings: Settings) -> None:
    """Puppet 8 refuses the whole file, whether or not the hash is ever evaluated."""
    if parsed.repeated_key is not None and settings.strict:
        raise PuppetError(*repetition(parsed.source, parsed.repeated_key))


class Rules:
    """The checks beyond the grammar, made as the parser builds each construct, while its parentheses are known."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.grouped: dict[Node, int] = {}
        """What stands in parentheses, and where they open."""
        self.implied: set[Node] = set()
        """The negations that stand for `unless`."""
        self.hashes: list[nodes.HashLiteral] = []
        self._first: tuple[Node, str, str | None] | None = None
        self._last_assignment = -1

    def line(self, offset: int) -> int:
        return Place(self.source, offset, offset).line

    def start(self, node: Node) -> int:
        return self.grouped.get(node, node.start)

    def refuse(self, node: Node, message: str, hint: str | None = None) -> None:
        if self._first is None or node.start < self._first[0].start:
            self._first = (node, message, hint)

    def finish(self, definitions: list[nodes.Definition], top: nodes.Sequence | None) -> None:
        """Raises the file's first fault. `top` is a manifest's body; a template has no place for definitions."""
        placed = set(self._well_placed(top, True)) if top and definitions else set()
        for definition in definitions:
            if definition not in placed:
                nests = not isinstance(definition, nodes.FunctionDefinition | nodes.TypeAlias)
                where = "at the top of a manifest" + (", or directly in a class" if nests else "")
                self.refuse(definition, f"This definition must stand {where}")
        if self._first:
            node, message, hint = self._first
            raise PuppetError(message, Place(self.source, node.start, node.end), hint)

    def _well_placed(self, body: nodes.Sequence, top: bool) -> Iterator[Node]:
        for statement in body.statements:
            if statement in self.grouped:
                continue
            if top or not isinstance(statement, nodes.FunctionDefinition | nodes.TypeAlias):
                yield statement
            if type(statement) is nodes.ClassDefinition:
                yield from self._well_placed(statement.body, False)

    def first_repeated_key(self) -> Node | None:
        return min(filter(None, map(repeated_key, self.hashes)), key=lambda key: key.start, default=None)

    def value(self, node: Node) -> Node:
        if type(node) is nodes.Collector:
            self.refuse(node, "A collector has no value, so it can't be used here")
        return node

    def statements(self, statements: list[Node]) -> None:
        for statement in statements[:-1]:
            if self._has_no_effect(statement):
                self._refuse_unused(statement)
                return

    def _refuse_unused(self, statement: Node) -> None:
        hint = "To call a function, put its arguments in parentheses." if type(statement) is nodes.Word else None
        self.refuse(statement, "This has no effect: its value is never used", hint)

    def _has_no_effect(self, node: Node | None) -> bool:
        while type(node) is nodes.If:
            if not (self._has_no_effect(node.test) and self._has_no_effect(node.then)):
                return False
            node = node.otherwise
        if node is None or type(node) in _PLAIN_VALUES:
            return True
        if type(node) is nodes.Unary:
            return node not in self.implied or self._has_no_effect(node.operand)
        if type(node) is nodes.Binary:
            return node.operator not in ("=~", "!~")
        if type(node) is nodes.Sequence:
            return all(map(self._has_no_effect, node.statements))
        if type(node) is nodes.Case:
            parts = [node.subject, *(part for values, body in node.options for part in (*values, body))]
            return all(map(self._has_no_effect, parts))
        return False

    def assignment(self, node: nodes.Assignment, operator: str) -> None:
        self._last_assignment = max(self._last_assignment, node.start)
        if operator != "=":
            self.refuse(node, f"There is no {operator} operator, since a variable can't change", "Assign a new one.")
            return
        self._target(node.target)
        self.value(node.value)

    def _target(self, target: Node) -> None:
        if type(target) is nodes.ArrayLiteral and target not in self.grouped:
            for item in target.items:
                self._target(item)
        elif type(target) is not nodes.Variable or target in self.grouped:
            self.refuse(target, "Only a variable, or an array of variables, can be assigned to")
        elif target.name.isdigit():
            self.refuse(target, f"${target.name} is set by matching, and can't be assigned to")
        elif "::" in target.name:
            self.refuse(target, f"${target.name} belongs to another scope, and can't be assigned to")

    def options(self, options: list[Node]) -> None:
        defaults = [each for each in options if type(each) is nodes.Literal and each.value is DEFAULT]
        for extra in [each for each in defaults if each not in self.grouped][1:]:
            self.refuse(extra, "There is already a default option")

    def attributes(self, attributes: list[nodes.Attribute], one_splat: bool) -> None:
        """For a declaration or defaults, where nothing is there to add to."""
        splats = 0
        for attribute in attributes:
            if attribute.appends:
                self.refuse(attribute, "+> works only in an override or a collector")
            elif attribute.name == "*" and one_splat:
                splats += 1
                if splats > 1:
                    self.refuse(attribute, "A resource can have only one * =>", "Merge the hashes with +.")

    def query(self, query: Node) -> None:
        pending = [query]
        while pending:
            node = pending.pop()
            if type(node) is nodes.Binary:
                if node.operator in ("and", "or"):
                    pending += [node.left, node.right]
                allowed = node.operator in ("and", "or", "==", "!=")
            elif type(node) is nodes.Literal:
                allowed = node.value is not None and node.value is not DEFAULT
            else:
                allowed = type(node) in (nodes.Variable, nodes.Word)
            if not allowed:
                self.refuse(node, "A collector's query can use only ==, !=, and, or")

    def heredoc(self, node: nodes.Heredoc) -> None:
        if type(node.text) is nodes.Literal:
            try:
                check_syntax(node.syntax, node.text.value)
            except PuppetError as error:
                self.refuse(node.text, error.message)

    def parameter(self, parameter: nodes.Parameter) -> None:
        if not _PARAMETER_NAME.fullmatch(parameter.name):
            self.refuse(parameter, f"${parameter.name} is not a valid name for a parameter")
        if self._last_assignment > parameter.start:
            pending: list[object] = [parameter.default]
            while pending:
                part = pending.pop()
                if type(part) is nodes.Assignment:
                    self.refuse(part, "A parameter's default can't assign to a variable")
                elif isinstance(part, list | tuple):
                    pending += part
                elif isinstance(part, Node) and type(part) is not nodes.Lambda:
                    pending += [getattr(part, field.name) for field in fields(part)]

    def distinct_parameters(self, parameters: list[nodes.Parameter]) -> None:
        seen = set()
        for parameter in parameters:
            if parameter.name in seen:
                self.refuse(parameter, f"There is already a parameter ${parameter.name}")
            seen.add(parameter.name)

    def named_parameters(self, parameters: list[nodes.Parameter], owner: str) -> None:
        self.distinct_parameters(parameters)
        for parameter in parameters:
            if parameter.captures_rest:
                self.refuse(parameter, f"{owner} takes its parameters by name, so it can't have *${parameter.name}")

    def definition_name(self, definition: Node, name: str) -> None:
        if not _DEFINITION_NAME.fullmatch(name):
            hint = "Each part starts with a lower-case letter, and holds only letters, digits and _."
            self.refuse(definition, f"{name} is not a valid name", hint)
        elif name in _TYPE_NAMES:
            self.refuse(definition, f"The name {name} belongs to a built-in type")

    def container(self, definition: nodes.ClassDefinition | nodes.DefineDefinition, name: str, owner: str) -> None:
        self.definition_name(definition, name)
        self.named_parameters(definition.parameters, owner)
        for parameter in definition.parameters:
            if parameter.name in ("name", "title"):
                self.refuse(parameter, f"{owner} has ${parameter.name} already, so it can't be a parameter")
        self._ends_with_effect(definition.body)

    def node(self, definition: nodes.NodeDefinition) -> None:
        for name in definition.names:
            if type(name) is nodes.Interpolation:
                self.refuse(name, "A node's name can't be interpolated")
            elif type(name) is nodes.Literal and name.value is not DEFAULT and not _HOST_NAME.fullmatch(name.value):
                self.refuse(name, "A node's name can hold only letters, digits, _, - and .")
        self._ends_with_effect(definition.body)

    def _ends_with_effect(self, body: nodes.Sequence) -> None:
        if body.statements and self._has_no_effect(body.statements[-1]):
            self._refuse_unused(body.statements[-1])
