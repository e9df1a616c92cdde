"""Reads a runbook that is written in YAML.

How a string is written says what it is. In double quotes it is interpolated. A block after `|` is code, and so is a
bare string that starts with `$`. Any other is plain text.
"""

import re
from collections.abc import Collection
from typing import Any, Final

import yaml

from muster_language.errors import Place, PuppetError, Source, did_you_mean
from muster_language.evaluator.scope import Code, Scope
from muster_language.evaluator.signature import Signature
from muster_language.formats.scalars import resolve_scalar
from muster_language.formats.yaml_reader import read_yaml
from muster_language.runbooks.definitions import Runbook, is_sensitive
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.syntax import RunbookBuilder, parse_runbook_code
from muster_language.runbooks.yaml_steps import COMMON_KEYS, STEP_KINDS, resource_of
from muster_language.syntax import nodes
from muster_language.types.literal import literal
from muster_language.types.text import to_text
from muster_language.values import Hash, Value
from muster_model.runbooks import RunbookInfo, RunbookParameter

_KEYS: Final = ("parameters", "private", "steps", "return", "version", "description")
_PARAMETER_KEYS: Final = ("type", "default", "description")
_VARIABLE: Final = re.compile(r"[a-z_][a-z0-9_]*")

Entries = dict[str, yaml.Node]


def read_yaml_runbook(name: str | None, source: Source) -> Runbook:
    # This reading comes first, since it holds the file to the limits of all data.
    data = read_yaml(source, lenient=True)
    if type(data) is not dict or type(data.get("steps")) is not list:
        raise PuppetError("A runbook in YAML is a hash with a list of steps", source.at_line(1))
    root = next(iter(yaml.compose_all(source.text, yaml.CSafeLoader)))
    return _Reader(source).runbook(name or source.path, root, data)


class _Reader:
    """Checks one file, and builds its code. Most methods take a node, for its place and style, and its plain data."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names: set[str] = set()

    def _place(self, node: yaml.Node) -> Place:
        return Place(self._source, node.start_mark.index, node.end_mark.index)

    def _entries(self, node: yaml.Node, what: str, allowed: Collection[str] | None = None) -> Entries:
        if not isinstance(node, yaml.MappingNode):
            raise PuppetError(f"{what} must be a hash", self._place(node))
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                raise PuppetError("A key in a runbook must be plain text", self._place(key))
            if allowed is not None and key.value not in allowed:
                raise PuppetError(
                    f"{what} has no key '{key.value}'", self._place(key), did_you_mean(key.value, allowed)
                )
        return {key.value: value for key, value in node.value}

    def _claim(self, name: Value, node: yaml.Node) -> None:
        if type(name) is not str or not _VARIABLE.fullmatch(name):
            raise PuppetError(f"{literal(name)} can't be the name of a variable", self._place(node))
        if name in self._names:
            raise PuppetError(f"There is already a parameter or a step named {name}", self._place(node))
        self._names.add(name)

    def runbook(self, name: str, root: yaml.Node, data: Hash) -> Runbook:
        entries = self._entries(root, "A runbook", _KEYS)
        if type(data.get("private", False)) is not bool:
            raise PuppetError("private must be true or false", self._place(entries["private"]))
        declared = self._entries(entries["parameters"], "parameters") if data.get("parameters") else {}
        parameters = [self._parameter(key, node, data["parameters"].get(key) or {}) for key, node in declared.items()]
        steps = [self._step(node, step) for node, step in zip(entries["steps"].value, data["steps"], strict=True)]
        result = self._value(entries["return"]) if "return" in entries else None

        def body(scope: Scope) -> Value:
            for step in steps:
                step(scope)
            return result(scope) if result else None

        description = to_text(data.get("description")).strip()
        described = tuple(about for _, about in parameters)
        info = RunbookInfo(name, description.partition("\n")[0], description, described, data.get("private", False))
        return Runbook(info, Signature(RunbookBuilder(self._source), [each for each, _ in parameters]), body)

    def _parameter(self, name: str, node: yaml.Node, data: Any) -> tuple[nodes.Parameter, RunbookParameter]:
        self._claim(name, node)
        entries = self._entries(node, f"The parameter {name}", _PARAMETER_KEYS) if data else {}
        _, start, end = self._place(node)
        type_text, default = to_text(data.get("type")) or "Any", data.get("default")
        declared = self._type(entries["type"], type_text) if "type" in entries else None
        written = None if default is None else nodes.Literal(start, end, default)
        description = to_text(data.get("description"))
        default_text = None if default is None else literal(default)
        about = RunbookParameter(name, type_text, default_text, description, is_sensitive(type_text))
        return nodes.Parameter(start, end, name, declared, written, False), about

    def _type(self, node: yaml.Node, text: str) -> nodes.Node:
        """The text is parsed at its own offset, so that the places in the result are those of the file."""
        try:
            (declared,) = parse_runbook_code(Source("", " " * node.start_mark.index + text)).body.statements
            if isinstance(declared, nodes.TypeName | nodes.Access):
                return declared
        except (PuppetError, ValueError):
            pass
        raise PuppetError(f"'{text}' is not a type", self._place(node))

    def _step(self, node: yaml.Node, data: Any) -> Code:
        place = self._place(node)
        actions = [key for key in self._entries(node, "A step") if key in STEP_KINDS]
        if len(actions) != 1:
            raise PuppetError(f"A step must have just one of the keys {', '.join(STEP_KINDS)}", place)
        kind, what = STEP_KINDS[actions[0]], f"A {actions[0]} step"
        entries = self._entries(node, what, (*actions, *COMMON_KEYS, *kind.required, *kind.optional))
        if missing := [key for key in kind.required if key not in entries]:
            raise PuppetError(f"{what} needs {' and '.join(missing)}", place)
        if "resources" in data and not (type(data["resources"]) is list and all(map(resource_of, data["resources"]))):
            raise PuppetError("Each of a step's resources needs a type and a title", self._place(entries["resources"]))
        name = data.get("name")
        if "name" in entries:
            self._claim(name, entries["name"])
        evaluate = self._value(node)

        def step(scope: Scope) -> None:
            scope.compilation.place = place
            try:
                result = kind.perform(scope, evaluate(scope))
            except PuppetError as error:
                raise error.at(place) from None
            if name:
                scope.variables[name] = result

        return step

    def _value(self, node: Any) -> Code:
        if isinstance(node, yaml.SequenceNode):
            items = list(map(self._value, node.value))
            return lambda scope: [item(scope) for item in items]
        if isinstance(node, yaml.MappingNode):
            entries = {key: self._value(value) for key, value in self._entries(node, "This").items()}
            return lambda scope: {key: value(scope) for key, value in entries.items()}
        text, line = node.value, node.start_mark.line
        if node.style == '"':
            return self._code('"' + re.sub(r'[\\"]', r"\\\g<0>", text) + '"', line)
        if node.style == "|":
            return self._code(text, line + 1)
        if not node.style and text.startswith("$"):
            return self._code(text, line)
        resolved = text if node.style else resolve_scalar(text)
        value = resolved if resolved is None or type(resolved) in (bool, int, float) else text
        return lambda _: value

    def _code(self, text: str, lines_before: int) -> Code:
        source = Source(self._source.path, "\n" * lines_before + text)
        code = RunbookBuilder(source).build(parse_runbook_code(source).body)

        def evaluate(scope: Scope) -> Value:
            try:
                return code(Scope(scope.compilation, scope.frame, scope, {}))
            except PuppetError as error:
                raise RunbookError(error.message, "bolt/evaluation-error").at(error.place) from None

        return evaluate
