"""External facts: the data files and scripts of facts.d folders."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from muster_agent.coprocess import Coprocess, CoprocessError, shebang
from muster_agent.facts.vetting import usable_facts
from muster_model.text import saved_text

LARGEST = 4 * 1024 * 1024
DATA_SUFFIXES = (".json", ".yaml", ".txt")
# A module ships its programs for Windows to every node.
WINDOWS_SUFFIXES = (".bat", ".cmd", ".com", ".exe")


class ExternalFactError(Exception):
    """A file or program gives no facts. The text continues a sentence that names it."""


def external_facts(
    own_folders: Sequence[Path], module_folders: Sequence[Path], timeout: float, problems: list[str]
) -> dict[str, Any]:
    """As in Facter, an earlier folder wins over a later one, and in a folder the later file wins."""
    facts: dict[str, Any] = {}
    for folder in (*own_folders, *module_folders):
        in_folder: dict[str, Any] = {}
        for path in _files(folder, problems):
            try:
                found = _facts_of(path, timeout, problems, shipped=folder in module_folders)
            except (ExternalFactError, CoprocessError, OSError) as error:
                problems.append(f"The external facts of {path} are left out: it {_cause(error)}")
            else:
                named = {str(name).lower(): value for name, value in found.items() if value is not None}
                in_folder |= usable_facts(named, f"of {path}", problems)
        facts = in_folder | facts
    return facts


def _files(folder: Path, problems: list[str]) -> list[Path]:
    try:
        paths = [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        return [path for path in paths if path.is_file() and path.suffix.lower() not in WINDOWS_SUFFIXES]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        problems.append(f"The external facts in {folder} are left out: {error.strerror}")
        return []


def _facts_of(path: Path, timeout: float, problems: list[str], *, shipped: bool) -> dict[Any, Any]:
    if path.suffix.lower() in DATA_SUFFIXES:
        return _read(path)
    if path.stat().st_mode & 0o111:
        return _run(path, timeout, problems)
    # On a node, `chmod -x` is how a script is turned off. In a module, it is more likely a slip.
    if shipped and shebang(path):
        raise ExternalFactError("is not executable")
    return {}


def _cause(error: Exception) -> str:
    return f"could not be read: {error.strerror}" if isinstance(error, OSError) else str(error)


def _decode(content: bytes) -> str:
    if len(content) > LARGEST:
        raise ExternalFactError(f"holds more than {LARGEST >> 20} MiB")
    try:
        # Stray bytes stay what they are, so that only the fact that holds them is left out.
        return saved_text(content, "surrogateescape")
    except UnicodeDecodeError:
        raise ExternalFactError("is not UTF-16, though it starts as such") from None


def _read(path: Path) -> dict[Any, Any]:
    with path.open("rb") as file:
        text = _decode(file.read(LARGEST + 1))
    suffix = path.suffix.lower()
    if suffix == ".txt" or not text.strip():
        return _pairs(text)
    document = _json(text) if suffix == ".json" else _yaml(text)
    if not isinstance(document, dict | None):
        raise ExternalFactError("must hold a hash of facts")
    return document or {}


def _json(text: str) -> Any:
    try:
        return _bounded(json.loads(text))
    except json.JSONDecodeError as error:
        raise ExternalFactError(f"is not JSON: line {error.lineno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ExternalFactError("is nested too deeply or holds too long a number") from None


def _yaml(text: str) -> Any:
    from muster_language import PuppetError, Source, read_yaml

    try:
        return _plain_keys(_bounded(read_yaml(Source("", text), lenient=True)))
    except PuppetError as error:
        line = error.place.line if error.place else 1
        raise ExternalFactError(f"is not YAML: line {line}: {error.message}") from None
    except UnicodeError:
        raise ExternalFactError("is not UTF-8") from None


def _plain_keys(value: Any) -> Any:
    """Facts travel as JSON, in which a key is text, such as `true` for YAML's `on`."""
    from muster_language import pairs, ruby_text

    if isinstance(value, dict):
        return {ruby_text(key): _plain_keys(item) for key, item in pairs(value)}
    return [_plain_keys(item) for item in value] if isinstance(value, list) else value


def _bounded(document: Any) -> Any:
    """Refuses a document that aliases make huge or endless."""
    level, count = [document], 0
    for _ in range(100):
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                inner += value.values()
            elif isinstance(value, list):
                inner += value
            if count + len(inner) > 1_000_000:
                raise ExternalFactError("holds more than a million values")
        if not inner:
            return document
        level, count = inner, count + len(inner)
    raise ExternalFactError("is nested more than 100 deep")


def _pairs(text: str) -> dict[Any, Any]:
    parts = (line.removesuffix("\r").partition("=") for line in text.split("\n"))
    return {name: value for name, _, value in parts if name and value and not name.startswith("#")}


def _command(path: Path) -> list[str]:
    if interpreter := shebang(path):
        return [*interpreter, str(path)]
    with path.open("rb") as file:
        return [str(path)] if file.read(4) == b"\x7fELF" else ["/bin/sh", str(path)]


def _run(path: Path, timeout: float, problems: list[str]) -> dict[Any, Any]:
    script = Coprocess(_command(path.absolute()))
    try:
        printed, failure = script.read_to_end(timeout, LARGEST)
    finally:
        script.close()
    text = _decode(printed)
    found = _printed_hash(text) or _pairs(text)
    if failure and not found:
        raise failure
    if not found and "=" not in text and text.strip() not in ("", "{}", "---"):
        raise ExternalFactError("printed neither name=value lines nor a hash in JSON or YAML")
    if failure:
        problems.append(f"The external facts of {path} are kept, though it {failure}")
    return found


def _printed_hash(text: str) -> dict[Any, Any]:
    """Empty unless the text is a hash in JSON or YAML."""
    readers = [_json] if text.lstrip().startswith("{") else []
    if ":" in text:
        readers.append(_yaml)
    for read in readers:
        try:
            document = read(text)
        except ExternalFactError:
            continue
        # YAML would take `url=a: b` for a hash.
        if isinstance(document, dict) and not any("=" in str(name) for name in document):
            return document
    return {}
