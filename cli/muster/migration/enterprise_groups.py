"""Converts the node groups that Puppet Enterprise's classifier exports."""

import re
from collections import Counter
from typing import Any, Final

import msgspec
from msgspec import Struct

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.errors import Refused
from muster_model.groups.hierarchy import Hierarchy
from muster_model.targets.matching import fact_text
from muster_model.targets.syntax import MAX_DEPTH, ORDERINGS, quoted
from muster_model.wording import some_names

_OWN_CLASS: Final = re.compile(r"(puppet_enterprise|pe_repo|pe_patch|pe_install|pe_infrastructure)(::.*)?")
"""Those that come with Puppet Enterprise and manage it, so that no control repo has them."""
_PLAIN: Final = re.compile(r"[\w:/-]+", re.ASCII)


class ExportedGroup(Struct):
    """A group as `GET /classifier-api/v1/groups` gives it. The root is its own parent."""

    id: str
    name: str
    parent: str
    environment: str = DEFAULT_ENVIRONMENT
    environment_trumps: bool = False
    description: str | None = None
    rule: list[Any] | None = None
    classes: dict[str, dict[str, Any]] = {}
    variables: dict[str, Any] = {}
    config_data: dict[str, dict[str, Any]] | None = None


def convert_groups(text: str, source: str, *, without_data: bool = False) -> tuple[Hierarchy, list[str]]:
    """Gives the groups, and notes on what differs from the export."""
    try:
        exported = msgspec.json.decode(text, type=list[ExportedGroup])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused(f"{source} is not Puppet Enterprise's list of groups: {error}") from None
    names = _unique_names(exported)
    notes = [f"{each.name!r} is now {names[each.id]!r}" for each in exported if names[each.id] != each.name]
    data = [
        f"{class_name}::{parameter} in {group.name!r}"
        for group in exported
        for class_name, parameters in (group.config_data or {}).items()
        for parameter in parameters
        if not _OWN_CLASS.fullmatch(class_name)
    ]
    if data and not without_data:
        raise Refused(
            f"{source} has configuration data, which groups can't hold: {some_names(data)}. "
            "Move it to Hiera, and then give --without-data."
        )
    if own := sorted({name for group in exported for name in group.classes if _OWN_CLASS.fullmatch(name)}):
        notes.append(f"Puppet Enterprise's own classes are left out: {some_names(own)}")
    try:
        return Hierarchy.read({names[group.id]: _definition(group, names) for group in exported}), notes
    except Refused as error:
        raise Refused(f"{source}: {error}") from None


def _unique_names(exported: list[ExportedGroup]) -> dict[str, str]:
    """By id. There, a name need only be unique within its environment, and may hold a slash."""
    names = {group.id: re.sub(r"[/\\]", "-", group.name).strip().lstrip(".") for group in exported}
    for field in ("environment", "id"):
        uses = Counter(names.values())
        names |= {
            group.id: f"{names[group.id]} ({getattr(group, field)})" for group in exported if uses[names[group.id]] > 1
        }
    return names


def _definition(group: ExportedGroup, names: dict[str, str]) -> dict[str, Any]:
    if group.parent not in names:
        raise Refused(f"The parent of {group.name!r} is not in the export")
    # A pin is written as one more alternative of the rule.
    alternatives = _alternatives(group.rule) if group.rule else []
    pins = [each for each in alternatives if _is_pin(each)]
    try:
        rules = [_condition(each, 0) for each in alternatives if not _is_pin(each)]
    except Refused as error:
        raise Refused(f"The rule of {group.name!r} has {error}") from None
    return {
        "description": group.description,
        "parent": None if group.parent == group.id else names[group.parent],
        "rule": " or ".join(rules),
        "pinned": [name for _, _, name in pins],
        "environment": group.environment,
        "environment_trumps": group.environment_trumps,
        "classes": {name: given for name, given in group.classes.items() if not _OWN_CLASS.fullmatch(name)},
        "variables": group.variables,
    }


def _alternatives(rule: list[Any]) -> list[Any]:
    return rule[1:] if rule[0] == "or" else [rule]


def _is_pin(condition: object) -> bool:
    match condition:
        case ["=", "name", str()]:
            return True
    return False


def _condition(condition: object, depth: int) -> str:
    """As a query, in brackets where it has several parts and is within another."""
    if depth > MAX_DEPTH:
        raise Refused(f"more than {MAX_DEPTH} levels")
    match condition:
        case ["and" | "or" as word, *parts] if parts:
            text = f" {word} ".join(_condition(part, depth + 1) for part in parts)
            return f"({text})" if depth and len(parts) > 1 else text
        case ["not", inner]:
            return f"not {_condition(inner, depth + 1)}"
        case [str(operator), path, str() | int() | float() as value] if operator in ("=", "~", *ORDERINGS):
            text = fact_text(value)
            return f"{_field(path)} {operator} {text if operator in ORDERINGS else quoted(text)}"
    raise Refused(f"a condition that is not known: {str(condition)[:200]}")


def _field(path: object) -> str:
    match path:
        case "name" | ["trusted", "certname"]:
            return "name"
        case ["trusted", "extensions", str(key)] | ["trusted", "domain" | "hostname" as key]:
            return f"trusted.{_step(key)}"
        case ["fact", *steps] if steps:
            return ".".join(["facts", *map(_step, steps)])
    raise Refused(f"a path that is not known: {str(path)[:200]}")


def _step(key: object) -> str:
    if not isinstance(key, str | int) or '"' in str(key):
        raise Refused(f"a key that a query can't spell: {str(key)[:200]}")
    return str(key) if _PLAIN.fullmatch(str(key)) else f'"{key}"'
