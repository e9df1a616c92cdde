"""Fills in `%{...}` in data and in hiera.yaml."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

from muster_language.code.inputs import unviewed
from muster_language.errors import PuppetError
from muster_language.hiera.keys import LookupKey, dig, parse_key
from muster_language.hiera.search import Search
from muster_language.types.text import ruby_text
from muster_language.values import MISSING, Value, to_key

TEXT_LIMIT: Final = 32 * 1024 * 1024
_EMPTY: Final = frozenset({"", "::", '""', "''", '"::"', "'::'"})
_METHODS: Final = ("lookup", "hiera", "alias", "literal", "scope")
_ALWAYS_DEFINED: Final = frozenset({"facts", "trusted", "server_facts"})


class Expression(NamedTuple):
    """One `%{...}`: a variable, or a call such as `lookup('key')`."""

    method: str | None
    """None for a bare variable."""
    argument: str


@lru_cache(maxsize=10_000)
def parse_text(text: str) -> tuple[str | Expression, ...]:
    """Raises for an unknown method, and for an alias among other text."""
    parts: list[str | Expression] = []
    position = 0
    while (start := text.find("%{", position)) >= 0:
        end = text.find("}", start)
        if end < 0:
            break
        if start > position:
            parts.append(text[position:start])
        body = text[start + 2 : end].strip()
        position = end + 1
        call = re.fullmatch(r"""(\w+)\((?:"([^"]+)"|'([^']+)')\)""", body)
        if call is None:
            if body not in _EMPTY:
                parts.append(Expression(None, body))
            continue
        if call[1] not in _METHODS:
            raise PuppetError(f"There is no interpolation function '{call[1]}'", hint=f"Use {', '.join(_METHODS)}.")
        if call[1] == "alias" and (start > 0 or position < len(text)):
            raise PuppetError("An alias must be the whole of its string", hint="Use lookup() within other text.")
        parts.append(Expression(call[1], call[2] or call[3]))
    return (*parts, text[position:]) if position < len(text) else tuple(parts)


def interpolate(search: Search, value: Value, in_config: bool = False) -> Value:
    """A copy of the value with its strings filled in, hash keys too."""
    kind = type(value)
    if kind is str:
        return _fill(search, value, in_config) if "%{" in value else value
    if kind is list:
        search.hiera.spend(len(value))
        return [
            item if type(item) is str and "%{" not in item else interpolate(search, item, in_config) for item in value
        ]
    if kind is dict:
        search.hiera.spend(len(value))
        copy = {}
        for key, item in value.items():
            if type(key) is str and "%{" in key:
                key = interpolate_key(search, key, in_config)
            copy[key] = item if type(item) is str and "%{" not in item else interpolate(search, item, in_config)
        return copy
    return value


def interpolate_key(search: Search, key: Value, in_config: bool = False) -> Value:
    return to_key(_fill(search, key, in_config)) if type(key) is str and "%{" in key else key


def _fill(search: Search, text: str, in_config: bool) -> Value:
    hiera = search.hiera
    pieces = []
    length = 0
    for part in parse_text(text):
        if isinstance(part, str):
            pieces.append(part)
            continue
        method, argument = part
        if method is not None and in_config:
            raise PuppetError(f"hiera.yaml may interpolate variables, but can't call {method}()")
        if method is None or method == "scope":
            value = variable(search, argument, in_config)
            guard = "%" + argument
        elif method == "literal":
            value = argument
            guard = argument
        else:
            value = hiera.interpolated(search, argument)
            guard = argument
            if method == "alias":
                return value
        if type(value) is not str or "%{" in value:
            # Puppet interpolates again whatever an interpolation gave, even a fact's value.
            hiera.enter(guard)
            try:
                filled = interpolate(search, value, in_config)
                written = "" if filled is None else ruby_text(filled)
                hiera.compilation.secrets.derive([value, filled], written)
                value = written
            finally:
                hiera.leave()
        length += len(value)
        if length > TEXT_LIMIT:
            raise PuppetError(f"Interpolation makes a string of more than {TEXT_LIMIT:,} characters")
        pieces.append(value)
    hiera.spend(length >> 8)
    return hiera.compilation.secrets.joined(pieces)


def variable(search: Search, expression: str, in_config: bool = False) -> Value:
    """The value of a variable, perhaps with dotted segments. Of the facts, only that path is read."""
    key = parse_key(expression)
    value = search.overrides.get(key.root, MISSING)
    if value is MISSING:
        value = _legacy_variable(search, key) if search.version_3 else search.scope.peek(key.root)
        if in_config:
            search.hiera.note_hierarchy_variable(key.root, value)
        if value is MISSING:
            value = search.defaults.get(key.root, MISSING)
        if value is MISSING:
            _note_unknown(search, key.root, in_config)
    value = unviewed(dig(key, value))
    if value is MISSING:
        value = None
    if search.hiera.explanation and not in_config:
        search.hiera.explanation.value(f"%{{{expression}}}", value)
    return value


def _legacy_variable(search: Search, key: LookupKey) -> Value:
    if key.root in ("calling_class", "calling_class_path"):
        resource = search.scope.resource
        name = str(resource.title).lower() if resource is not None and resource.type == "Class" else None
        name = None if name == "main" else name
        return name.replace("::", "/") if name and key.root == "calling_class_path" else name
    return search.scope.peek("module_name" if key.root == "calling_module" else key.root)


def _note_unknown(search: Search, name: str, in_config: bool) -> None:
    """Hierarchies often name variables that few nodes have, so there an unknown one is at most a warning."""
    if name in _ALWAYS_DEFINED or name.isdigit():
        return
    strict = search.hiera.compilation.settings.strict
    if strict and not in_config:
        raise PuppetError(f"The variable '{name}' is interpolated, but is not defined")
    if strict or not in_config:
        search.hiera.warn_once(f"Hiera interpolates the variable '{name}', which is not defined")
