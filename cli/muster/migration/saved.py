"""Reads JSON that was saved from Puppet or PuppetDB."""

import codecs
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

import orjson

from muster.operator.options import Problem

Record = dict[str, Any]
SIZE_LIMIT: Final = 2**30
_EXPORT_FIELDS: Final = {"type": str, "title": str, "tags": list, "parameters": dict}


def read_json(path: Path) -> Any:
    """`puppet catalog compile` prints lines of its log first, and PowerShell saves UTF-16."""
    try:
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        if len(content) > SIZE_LIMIT:
            raise Problem(f"{path} is larger than the limit of 1 GiB. Save it in parts, with limit and offset.")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if wide else "utf-8-sig")
        start = re.search(r"^(?:\x1b\[[0-9;]*m)*[ \t]*(?=[\[{])", text, re.MULTILINE)
        if start is None:
            raise Problem(f"{path} holds no JSON" + (f". It starts: {text.strip()[:100]}" if text.strip() else ""))
        return orjson.loads("\n" * text.count("\n", 0, start.end()) + text[start.end() :])
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text") from None
    except orjson.JSONDecodeError as error:
        raise Problem(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None


def read_catalog(path: Path) -> Record:
    document = read_json(path)
    for wrapper in ("catalog", "data"):
        if isinstance(document, dict) and isinstance(document.get(wrapper), dict):
            document = document[wrapper]
    try:
        resources = [{"tags": [], "parameters": {}} | each for each in document["resources"]]
        if all(map(_is_resource, resources)) and all(type(name) is str for name in document["classes"]):
            edges = [{end: str(edge[end]) for end in ("source", "target")} for edge in document["edges"]]
            return {**document, "resources": resources, "edges": edges}
    except (KeyError, TypeError):
        pass
    raise Problem(f"{path} is not a catalog as Puppet Server gives it. PuppetDB's copy has lost too much to compare.")


def _is_resource(row: Record) -> bool:
    typed = all(isinstance(row.get(name), kind) for name, kind in _EXPORT_FIELDS.items())
    return typed and all(isinstance(tag, str) for tag in row["tags"])


@dataclass
class SavedNode:
    name: str
    at: float = 0.0
    environment: str = "production"
    facts: Record | None = None
    extensions: dict[str, str] = field(default_factory=dict)
    exports: list[Record] = field(default_factory=list)


def read_puppetdb(facts: list[Path], exports: list[Path]) -> dict[str, SavedNode]:
    nodes: dict[str, SavedNode] = {}
    for paths, take, wanted in (
        (facts, _take_facts, "factsets, inventory or facts"),
        (exports, _take_export, "resources"),
    ):
        for path in paths:
            rows = read_json(path)
            if not isinstance(rows, list):
                raise Problem(f"{path} is not a list of rows from PuppetDB's {wanted}")
            for number, row in enumerate(rows, 1):
                try:
                    if not isinstance(name := row["certname"], str):
                        raise TypeError
                    node = nodes.setdefault(name, SavedNode(name))
                    take(node, row)
                    node.environment = row.get("environment") or node.environment
                except (KeyError, TypeError, ValueError, AttributeError):
                    raise Problem(f"{path}: row {number} is not a whole row from PuppetDB's {wanted}") from None
    return nodes


def _take_facts(node: SavedNode, row: Record) -> None:
    if "facts" not in row:
        values = {row["name"]: row["value"]}
    elif row["facts"].keys() == {"href", "data"}:
        values = {fact["name"]: fact["value"] for fact in row["facts"]["data"]}
    else:
        values = {"trusted": row.get("trusted"), **row["facts"]}
    if trusted := values.pop("trusted", None):
        node.extensions = {name: str(value) for name, value in (trusted.get("extensions") or {}).items()}
    node.facts = node.facts or {}
    node.facts.update(values)
    if stamp := row.get("producer_timestamp") or row.get("timestamp"):
        moment = datetime.fromisoformat(stamp)
        node.at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _take_export(node: SavedNode, row: Record) -> None:
    if not _is_resource(row):
        raise TypeError
    if row["exported"]:
        export = {name: row.get(name) for name in (*_EXPORT_FIELDS, "file", "line")}
        node.exports.append(export)
