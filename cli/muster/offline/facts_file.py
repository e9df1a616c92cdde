"""Reads a node's facts from a file, in the forms that Facter, Puppet and PuppetDB save them."""

import os
import sys
from typing import Any, NamedTuple

from muster_language import SIZE_LIMIT, Key, PuppetError, Source, Value, decode, read_json

EXTENSIONS = (".json", ".yaml", ".yml")


class SavedFacts(NamedTuple):
    """One node's facts, as a file holds them."""

    name: str | None
    """The node's, if the file tells it."""
    values: dict[str, Any]

    def extensions(self) -> dict[str, Any]:
        """The certificate extensions that PuppetDB saves among the facts."""
        trusted = self.values.get("trusted")
        extensions = trusted.get("extensions") if isinstance(trusted, dict) else None
        return extensions if isinstance(extensions, dict) else {}


def read_facts(path: str | os.PathLike[str]) -> SavedFacts:
    """`-` is standard input."""
    path = os.fspath(path)
    try:
        if path == "-":
            path = "standard input"
            content = sys.stdin.buffer.read(SIZE_LIMIT + 1)
        else:
            with open(path, "rb") as file:
                content = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise PuppetError(f"Cannot read the facts in {path}: {error.strerror}") from None
    source = decode(path, content)
    name, values = _unwrapped(source, _parse(source))
    networking = values.get("networking")
    fqdn = networking.get("fqdn") if isinstance(networking, dict) else None
    names = (name, values.get("clientcert"), fqdn, values.get("fqdn"))
    return SavedFacts(next((each for each in names if each and isinstance(each, str)), None), values)


def _parse(source: Source) -> Value:
    extension = os.path.splitext(source.path)[1].lower()
    start = source.text.lstrip()[:1]
    if start in ("{", "[", "/"):
        try:
            return read_json(source)
        except PuppetError:
            if extension not in (".yaml", ".yml"):
                raise
    from muster_language import read_yaml

    if extension == ".json" and '{"' in "".join(source.text.split()) and not source.text.startswith("---"):
        hint = "Remove what comes before the opening brace, such as a warning that was saved with the facts."
        raise PuppetError("Not valid JSON: the facts must start with {", source.at_line(1), hint)
    return _with_text_keys(read_yaml(source, lenient=True))


def _with_text_keys(value: Value) -> Value:
    """Facts travel as JSON, where every key is text."""
    if type(value) is list:
        return [_with_text_keys(item) for item in value]
    if type(value) is not dict:
        return value
    return {
        str(key.value).lower() if type(key) is Key else str(key): _with_text_keys(item) for key, item in value.items()
    }


def _unwrapped(source: Source, data: Value) -> tuple[Value, dict[str, Any]]:
    if data is None:
        hint = "Did the command that saved it fail? For a node with no facts, write {}."
        raise PuppetError(f"{source.path} is empty, and holds no facts", hint=hint)
    if type(data) is list and data and all(type(row) is dict for row in data):
        if all("name" in row and "value" in row for row in data):
            if len({str(row.get("certname")) for row in data}) > 1:
                raise PuppetError(f"{source.path} holds the facts of more than one node")
            return data[0].get("certname"), {str(row["name"]): row["value"] for row in data}
        data = data[0] if len(data) == 1 else data
    if type(data) is not dict:
        hint = "Save one with `muster facts --json`, `facter --json` or `puppet facts`."
        raise PuppetError("A facts file must hold one hash of names and values", source.at_line(1), hint)
    if type(data.get("values")) is dict and data.keys() <= {"name", "values", "timestamp", "expiration"}:
        return data.get("name"), data["values"]
    if type(data.get("facts")) is dict and "certname" in data:
        facts = data["facts"]
        if facts.keys() == {"href", "data"}:
            return data["certname"], _unwrapped(source, facts["data"])[1]
        return data["certname"], facts | ({"trusted": data["trusted"]} if "trusted" in data else {})
    return None, data


def facts_files(folder: str) -> dict[str, str]:
    """The path of each node's file in a folder, by the node's name."""
    files: dict[str, str] = {}
    try:
        entries = sorted(os.listdir(folder))
    except OSError as error:
        raise PuppetError(f"Cannot list {folder}: {error.strerror}") from None
    for entry in entries:
        name, extension = os.path.splitext(entry)
        if extension.lower() in EXTENSIONS and not entry.startswith("."):
            if name in files:
                raise PuppetError(f"Both {files[name]} and {entry} hold facts of {name}")
            files[name] = os.path.join(folder, entry)
    if not files:
        raise PuppetError(f"{folder} holds no facts", hint="Name each node's file NAME.json or NAME.yaml.")
    return files
