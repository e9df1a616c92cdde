"""External facts: the data files and scripts of facts.d folders."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from muster_agent.coprocess import Coprocess, CoprocessError, shebang
from muster_model.text import saved_text

LARGEST = 4 * 1024 * 1024
DATA_SUFFIXES = (".json", ".yaml", ".txt")
# Editors' leftovers, and scripts for Windows that a module ships to every node.
IGNORED_SUFFIXES = (".bak", ".orig", "~", ".bat", ".cmd", ".com", ".exe", ".ps1")


class ExternalFactError(Exception):
    pass


def external_facts(folders: Iterable[Path], timeout: float, problems: list[str]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for folder in folders:
        try:
            names = sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            problems.append(f"The external facts in {folder} are left out: {error.strerror}")
            continue
        for name in names:
            path = folder / name
            if name.startswith(".") or name.endswith(IGNORED_SUFFIXES) or not path.is_file():
                continue
            try:
                found = _read(path) if path.suffix.lower() in DATA_SUFFIXES else _run(path, timeout)
            except (ExternalFactError, CoprocessError, OSError) as error:
                problems.append(f"The external facts of {path} are left out: it {_cause(error)}")
            else:
                facts |= {str(key).lower(): value for key, value in found.items()}
    return facts


def _cause(error: Exception) -> str:
    return f"could not be read: {error.strerror}" if isinstance(error, OSError) else str(error)


def _decode(content: bytes) -> str:
    if len(content) > LARGEST:
        raise ExternalFactError(f"holds more than {LARGEST >> 20} MiB")
    return saved_text(content, "replace")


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
        raise ExternalFactError(
            f"is not YAML: line {error.place.line if error.place else 1}: {error.message}"
        ) from None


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
            inner += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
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
    if not os.access(path, os.X_OK):
        raise ExternalFactError("is not executable, and its name does not end in .json, .yaml or .txt")
    with path.open("rb") as file:
        return [str(path)] if file.read(4) == b"\x7fELF" else ["/bin/sh", str(path)]


def _run(path: Path, timeout: float) -> dict[Any, Any]:
    script = Coprocess(_command(path.absolute()))
    try:
        text = _decode(script.read_to_end(timeout, LARGEST))
    finally:
        script.close()
    try:
        document = _json(text) if text.lstrip().startswith("{") else _yaml(text) if ":" in text else None
    except ExternalFactError:
        document = None
    # YAML would take `url=a: b` for a hash.
    structured = isinstance(document, dict) and not any("=" in str(name) for name in document)
    return document if structured and document else _pairs(text)
