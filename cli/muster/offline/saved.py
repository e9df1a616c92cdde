"""Reads JSON that was saved from Puppet or PuppetDB."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final, NoReturn, cast

import orjson

from muster_language import PuppetError
from muster_model.catalog import (
    CatalogContent,
    CatalogDocument,
    ResourceDocument,
)
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppetdb.saved import SavedNode

Record = dict[str, Any]
SIZE_LIMIT: Final = 2**30
_JSON_START: Final = re.compile(rb"^(?:\xef\xbb\xbf)?(?:\x1b\[[0-9;]*m)*[ \t]*(?=[\[{][^\0])", re.MULTILINE)
_EXPORT_FIELDS: Final = {"type": str, "title": str, "tags": list, "parameters": dict}


def read_json(path: Path) -> Any:
    """`puppet catalog compile` prints lines of its log first, which are passed over."""
    try:
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        if len(content) > SIZE_LIMIT:
            raise PuppetError(f"{path} is larger than the limit of 1 GiB. Save it in parts, with limit and offset.")
        if not content.strip():
            raise PuppetError(f"{path} holds no JSON")
        if start := _JSON_START.search(content):
            content = b"\n" * content.count(b"\n", 0, start.end()) + content[start.end() :]
        document = json.loads(content, parse_constant=_refuse_constant)
        orjson.dumps(document)
    except OSError as error:
        raise PuppetError(f"Cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        if error.pos == 0:
            raise PuppetError(f"{path} holds no JSON. It starts: {error.doc[:100].strip()}") from None
        raise PuppetError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise PuppetError(f"{path} is not UTF-8 text") from None
    except (ValueError, RecursionError, orjson.JSONEncodeError):
        raise PuppetError(f"{path} holds a number, a string or a depth of nesting that no fleet could store") from None
    return document


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def catalog_files(folder: Path) -> dict[str, Path]:
    """The path of each node's catalog in a folder, by the node's name."""
    return {path.stem: path for path in sorted(folder.glob("*.json")) if not path.name.startswith(".")}


def read_catalog(path: Path, *, from_puppetdb: bool = False) -> CatalogContent:
    """A saved catalog and its exports. PuppetDB's copy, which lacks much, may be allowed."""
    document = read_json(path)
    for wrapper in ("catalog", "data"):
        if isinstance(document, dict) and isinstance(document.get(wrapper), dict):
            document = document[wrapper]
    try:
        if from_puppetdb and isinstance(document["resources"], dict):
            document = _in_puppets_form(document)
        lists = {
            "resources": [{"tags": [], "parameters": {}} | each for each in document["resources"]],
            "exports": [{"tags": [], "parameters": {}} | each for each in document.get("exports", ())],
            "edges": [{end: str(edge[end]) for end in ("source", "target")} for edge in document["edges"]],
        }
        whole = all(map(_is_resource, lists["resources"] + lists["exports"]))
        if whole and all(type(name) is str for name in [*document["classes"], document.get("environment") or ""]):
            exports = cast(list[ResourceDocument], lists.pop("exports"))
            return CatalogContent(cast(CatalogDocument, {**document, **lists}), exports)
    except (KeyError, TypeError):
        pass
    if from_puppetdb:
        raise PuppetError(f"{path} is not a catalog as Puppet, PuppetDB or muster gives it")
    raise PuppetError(
        f"{path} is not a catalog as Puppet Server gives it. PuppetDB's copy has lost too much to compare."
    )


def _in_puppets_form(catalog: Record) -> Record:
    edges = [
        {end: f"{edge[f'{end}_type']}[{edge[f'{end}_title']}]" for end in ("source", "target")}
        for edge in catalog["edges"]["data"]
        if edge["relationship"] == "contains"
    ]
    return {**catalog, "resources": catalog["resources"]["data"], "edges": edges, "classes": []}


def _is_resource(row: Record) -> bool:
    typed = all(isinstance(row.get(name), kind) for name, kind in _EXPORT_FIELDS.items())
    return typed and all(isinstance(tag, str) for tag in row["tags"])


def read_puppetdb(
    facts: Sequence[Path], exports: Sequence[Path], environment: str = DEFAULT_ENVIRONMENT
) -> dict[str, SavedNode]:
    nodes: dict[str, SavedNode] = {}
    for paths, take, wanted in (
        (facts, _take_facts, "factsets, inventory or facts"),
        (exports, _take_export, "resources"),
    ):
        for path in paths:
            rows = read_json(path)
            if not isinstance(rows, list):
                raise PuppetError(f"{path} is not a list of rows from PuppetDB's {wanted}")
            for number, row in enumerate(rows, 1):
                try:
                    name = row["certname"]
                    if not isinstance(name, str):
                        raise TypeError
                    node = nodes.setdefault(name, SavedNode(name, environment=environment))
                    take(node, row)
                    node.environment = row.get("environment") or node.environment
                except (KeyError, TypeError, ValueError, AttributeError):
                    raise PuppetError(f"{path}: row {number} is not a whole row from PuppetDB's {wanted}") from None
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
        node.exports.append(cast(ResourceDocument, export))
