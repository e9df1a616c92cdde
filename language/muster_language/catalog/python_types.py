"""Learns a module's Python resource type from its text, without running it."""

import ast
from typing import Any

from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.syntax.decode import decode_source


def python_schema(name: str, path: str, content: bytes) -> Schema:
    """The type is the one class in the file that sets `parameters`."""
    source = decode_source(path, content.removeprefix(b"\xef\xbb\xbf"))
    try:
        tree = ast.parse(source.text, path)
    except (SyntaxError, ValueError, RecursionError) as error:
        place = source.at_line(getattr(error, "lineno", None) or 1)
        raise PuppetError(f"Not valid Python: {getattr(error, 'msg', error)}", place) from None
    classes = [_assignments(node) for node in tree.body if isinstance(node, ast.ClassDef)]
    declared = [assignments for assignments in classes if "parameters" in assignments]
    if len(declared) != 1:
        hint = 'Write it as parameters = ("ensure", "value")'
        raise PuppetError("Just one class in this file must set `parameters`", source.at_line(1), hint)
    parameters = declared[0]["parameters"]
    key = declared[0].get("name_parameter", ast.Constant("name"))
    names = _literal(parameters)
    key_name = _literal(key)
    if not isinstance(names, tuple | list | set) or not all(type(each) is str for each in (*names, key_name)):
        message = "`parameters` must be a tuple of plain strings, and `name_parameter` a plain string"
        raise PuppetError(message, source.at_line(parameters.lineno))
    return Schema(name, frozenset({*names, key_name}), (key_name,))


def _assignments(node: ast.ClassDef) -> dict[str, ast.expr]:
    found = {}
    for statement in node.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name):
                found[target.id] = statement.value
    return found


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None
