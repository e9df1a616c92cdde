"""The agent's side of CFEngine's promise module protocol, in its JSON and line forms."""

import json
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from muster_agent.coprocess import Coprocess, CoprocessError
from muster_agent.errors import ResourceError

# CFEngine's own library refuses an agent whose version does not start with 3.
HEADER = b"muster 3.21.0 v1\n\n"
LIBRARY = os.path.join(os.path.dirname(__file__), "library")
LONGEST_REPLY = 10_000
RESULTS = {
    "validate_promise": ("valid", "invalid", "error"),
    "evaluate_promise": ("kept", "repaired", "not_kept", "error"),
    "terminate": ("success", "failure", "error"),
}


class Reply(NamedTuple):
    """A module's answer to one request."""

    result: str
    logs: list[tuple[str, str]]
    classes: list[str]


class PromiseProcess:
    """A running module. After a `CoprocessError` it is out of step, and must be killed."""

    def __init__(self, command: Sequence[str], path: Sequence[str], timeout: float) -> None:
        # Python looks beside the script first, so a module's own copy of the library wins.
        libraries = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), LIBRARY)))
        environment = {**os.environ, "PATH": ":".join(path), "PYTHONPATH": libraries, "PYTHONDONTWRITEBYTECODE": "1"}
        self._child = Coprocess(command, environment)
        try:
            self._child.write(HEADER, timeout)
            header = self._child.read_line(timeout).decode(errors="replace")
            words = header.split()
            if words[2:3] != ["v1"] or self._child.read_line(timeout).strip():
                raise CoprocessError(f"began with {header[:200]!r} instead of a header")
        except CoprocessError:
            self.kill()
            raise
        self.flags = frozenset(words[3:])

    def ask(self, request: dict[str, Any], timeout: float) -> Reply:
        in_json = "json_based" in self.flags
        text = json.dumps(request, ensure_ascii=False) if in_json else _as_lines(request)
        began = time.monotonic()
        self._child.write(f"{text}\n\n".encode(errors="surrogateescape"), timeout)
        fields: dict[str, Any] = {}
        logs: list[tuple[str, str]] = []
        for _ in range(LONGEST_REPLY):
            line = self._child.read_line(timeout, since=began).decode(errors="replace").rstrip("\r")
            key, equals, value = line.partition("=")
            if not line:
                return _reply(request["operation"], fields, logs)
            if equals and re.fullmatch(r"log_(?!level)[a-z]+", key):
                logs.append((key.removeprefix("log_"), value))
            elif equals and not in_json and re.fullmatch(r"\w+", key):
                fields[key] = value.split(",") if key == "result_classes" else value
            else:
                fields = _json_object(line)
        raise CoprocessError(f"printed more than {LONGEST_REPLY} lines in one reply")

    def terminate(self, timeout: float) -> None:
        with suppress(CoprocessError):
            self.ask({"operation": "terminate", "log_level": "info"}, timeout)
        self._child.close(patience=1)

    def kill(self) -> None:
        self._child.close()


def _as_lines(request: dict[str, Any]) -> str:
    attributes = {f"attribute_{name}": value for name, value in request.get("attributes", {}).items()}
    fields = {name: value for name, value in request.items() if name != "attributes"} | attributes
    for name, value in fields.items():
        if isinstance(value, list | dict) or re.search(r"[\n\0]", str(value)):
            raise ResourceError(
                f"this module takes only one-line strings, which {name.removeprefix('attribute_')} is not"
            )
    return "\n".join(f"{name}={value}" for name, value in fields.items())


def _json_object(line: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        found = json.loads(line)
        if isinstance(found, dict):
            return found
    raise CoprocessError(f"printed {line[:200]!r}, which is no part of the protocol")


def _reply(operation: str, fields: dict[str, Any], logs: list[tuple[str, str]]) -> Reply:
    result = fields.get("result")
    if fields.get("operation", operation) != operation or result not in RESULTS[operation]:
        raise CoprocessError(f"gave no valid result for {operation}")
    try:
        logs += [(str(entry["level"]), str(entry["message"])) for entry in fields.get("log") or ()]
        return Reply(result, logs, [str(name) for name in fields.get("result_classes") or ()])
    except (LookupError, TypeError):
        raise CoprocessError("gave a malformed log or list of classes") from None
