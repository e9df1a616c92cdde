"""Builds a service's settings from a TOML file, `MUSTER_*` variables and flags, each winning over the one before."""

import dataclasses
import math
import os
import tomllib
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec

from muster_proto.errors import Refused

S = TypeVar("S")

SYNONYMS: Final = {"yes": "true", "no": "false"}
WANTED: Final = {bool: "true or false", int: "a whole number", float: "a number", str: "a string", Path: "a path"}


def load_settings(kind: type[S], path: Path | None, variables: Mapping[str, str] = os.environ, **flags: Any) -> S:
    """`kind` is a dataclass of strings, numbers, booleans, paths, tuples of those, tables of strings and dataclasses.

    The variable of `broker.addresses` is MUSTER_BROKER_ADDRESSES, with commas between items. A relative path in the
    file starts from the file's folder. Flags that are None are left out.
    """
    flags = {name: value for name, value in flags.items() if value is not None}
    return _build(kind, _read(path) if path else {}, "", path, variables, flags)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Refused(f"{path} is not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise Refused(f"{path}: {error}") from None


def _build(
    kind: type[S], table: Any, prefix: str, path: Path | None, variables: Mapping[str, str], flags: dict[str, Any]
) -> S:
    if not isinstance(table, dict):
        raise Refused(f"{path}: {prefix[:-1]} must be a table")
    hints = typing.get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(typing.cast(Any, kind))}
    if unknown := sorted(table.keys() - fields.keys()):
        raise Refused(f"{path}: there is no setting {prefix}{unknown[0]}. The settings are: {', '.join(fields)}")
    values = dict(flags)
    for name in [name for name in fields if name not in flags]:
        hint = hints[name]
        variable = f"MUSTER_{prefix}{name}".replace(".", "_").upper()
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            values[name] = _build(hint, table.get(name, {}), f"{prefix}{name}.", path, variables, {})
        elif variable in variables:
            values[name] = _convert(hint, variables[variable], variable, None)
        elif name in table and path:
            values[name] = _convert(hint, table[name], f"{path}: {prefix}{name}", path.parent)
        elif fields[name].default is fields[name].default_factory is dataclasses.MISSING:
            raise Refused(f"The setting {prefix}{name} is needed: put it in {path or 'a file'}, or set {variable}")
    return kind(**values)


def _convert(hint: Any, value: Any, place: str, folder: Path | None) -> Any:
    """`folder` is that of the file, and None for a variable, whose value is always text."""
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return None if value == "" else _convert(arguments[0], value, place, folder)
    if origin is tuple:
        items = [item.strip() for item in value.split(",") if item.strip()] if folder is None else value
        if not isinstance(items, list):
            raise Refused(f"{place} must be a list")
        return tuple(_convert(arguments[0], item, place, folder) for item in items)
    if origin is not None:
        table = dict(item.partition("=")[::2] for item in value.split(",") if item) if folder is None else value
        if not isinstance(table, dict):
            raise Refused(f"{place} must be a table")
        return {key: _convert(arguments[1], item, f"{place}.{key}", folder) for key, item in table.items()}
    if hint is Path and isinstance(value, str):
        return ((folder or Path()) / Path(value).expanduser()).absolute()
    if folder is None and hint is not str:
        value = SYNONYMS.get(value.strip().lower(), value.strip()) if hint is bool else value.strip()
    try:
        value = msgspec.convert(value, hint, strict=folder is not None)
    except msgspec.ValidationError:
        raise Refused(f"{place} must be {WANTED[hint]}") from None
    if hint in (int, float) and not 0 <= value < math.inf:
        raise Refused(f"{place} must be zero or more")
    return value
