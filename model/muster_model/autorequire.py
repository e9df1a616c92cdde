"""The relationships that the core resource types make by themselves, known from a catalog alone."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any, Final

from muster_model.catalog import ResourceDocument, leaves

Parameters = dict[str, Any]
Find = Callable[[str, str], str | None]
"""Gives the reference of the resource with this type and this title or name, if the catalog has one."""
Named = Iterator[tuple[str, Any]]


def required_by(resource: ResourceDocument, find: Find) -> Iterator[str]:
    """The resources that this one automatically comes after."""
    rule = _RULES.get(resource["type"])
    if rule is None:
        return
    for type_name, names in rule(resource["title"], resource.get("parameters", {}), find):
        for name in leaves(names):
            if type(name) in (str, int) and (found := find(type_name, str(name))):
                yield found


def _folders_above(path: Any) -> Iterator[str]:
    while type(path) is str and (parent := posixpath.dirname(path.rstrip("/") or "/")) not in ("", path):
        path = parent
        yield path


def _unless_numeric(name: Any) -> Any:
    name = name[0] if type(name) is list and name else name
    return None if str(name).isdigit() else name


def _file(title: str, parameters: Parameters, find: Find) -> Named:
    above = list(_folders_above(parameters.get("path", title)))
    yield "File", next((folder for folder in above if find("File", folder)), None)
    yield "File", parameters.get("target")
    if str(parameters.get("ensure")).startswith("/"):
        yield "File", parameters["ensure"]
    yield "User", _unless_numeric(parameters.get("owner"))
    yield "Group", _unless_numeric(parameters.get("group"))
    yield "Mount", [folder for folder in above if folder != "/"]


def _exec(title: str, parameters: Parameters, find: Find) -> Named:
    yield "File", parameters.get("cwd")
    yield "User", _unless_numeric(parameters.get("user"))
    command = parameters.get("command", title)
    commands = [command]
    for guard in (parameters.get("onlyif"), parameters.get("unless")):
        commands += guard if type(guard) is list else [guard]
    for each in commands:
        text = each[0] if type(each) is list and each else each
        if type(text) is str:
            yield "File", re.findall(r"(?m)^/\S+", text)
            yield "File", re.findall(r'(?m)^"([^"]+)"', text) if each is command else None


def _user(title: str, parameters: Parameters, find: Find) -> Named:
    for group in leaves(parameters.get("gid")):
        yield "Group with gid" if str(group).isdigit() else "Group", group
    yield "Group", parameters.get("groups")
    yield "User", parameters.get("roles")


def _package(title: str, parameters: Parameters, find: Find) -> Named:
    source = parameters.get("source")
    yield "File", [parameters.get("responsefile"), parameters.get("adminfile")]
    yield "File", source if str(source).startswith("/") else None


def _mount(title: str, parameters: Parameters, find: Find) -> Named:
    yield "Mount", list(_folders_above(parameters.get("name", title)))


def _of_a_user(title: str, parameters: Parameters, find: Find) -> Named:
    yield "User", parameters.get("user")


def _in_a_file(title: str, parameters: Parameters, find: Find) -> Named:
    yield "File", parameters.get("path")


_RULES: Final[dict[str, Callable[[str, Parameters, Find], Named]]] = {
    "File": _file,
    "Exec": _exec,
    "User": _user,
    "Package": _package,
    "Mount": _mount,
    "Cron": _of_a_user,
    "Ssh_authorized_key": _of_a_user,
    "File_line": _in_a_file,
}
