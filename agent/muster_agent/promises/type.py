"""A resource type that a CFEngine promise module implements."""

import os
import sys
import time
from collections.abc import Iterator
from typing import Any

from muster_agent.coprocess import CoprocessError, shebang
from muster_agent.errors import ResourceError
from muster_agent.promises.protocol import PromiseProcess, Reply
from muster_agent.resource import Change, Context, Resource, ResourceType
from muster_language import Value, read_declaration

LEVELS = {"critical": "err", "error": "err", "warning": "warning", "notice": "notice", "info": "notice"}
TERMINATE_SECONDS = 10


def find_promise_type(name: str, context: Context) -> "PromiseType | None":
    files = (f"{module}/lib/muster/promises/{name}.toml" for module in context.modules.values())
    file = next(filter(os.path.isfile, files), None) if name.isidentifier() else None
    return PromiseType(context, name, file) if file else None


class PromiseType(ResourceType[dict[str, Any], str]):
    """The protocol has one request that both looks and repairs, so `observe` does both and `plan` only reports."""

    def __init__(self, context: Context, name: str, file: str) -> None:
        super().__init__(context)
        with open(file, "rb") as stream:
            self._declaration = read_declaration(file, stream.read())
        self._name = name
        self._program = os.path.abspath(os.path.join(os.path.dirname(file), self._declaration.path))
        self._process: PromiseProcess | None = None
        self._cannot_start: str | None = None

    def parse(self, resource: Resource) -> dict[str, Any]:
        attributes = {name: _attribute(name, value) for name, value in resource.parameters.items()}
        if "action_policy" in attributes:
            raise ResourceError("use noop => true rather than action_policy")
        attributes.pop("promiser", None)
        return {
            "log_level": "info",
            "promise_type": self._name,
            "promiser": resource.text("promiser") or resource.title,
            "attributes": attributes,
            "filename": resource.file or "",
            "line_number": resource.line or 0,
        }

    def identity(self, resource: Resource, spec: dict[str, Any]) -> None:
        return None

    def observe(self, spec: dict[str, Any]) -> str:
        process, noop = self._started(), self.context.noop
        can_warn = "action_policy" in process.flags
        if noop and can_warn:
            spec = spec | {"attributes": spec["attributes"] | {"action_policy": "warn"}}
        self._ask(process, "validate_promise", spec, ("valid",))
        if not noop:
            return self._ask(process, "evaluate_promise", spec, ("kept", "repaired"))
        if can_warn:
            return self._ask(process, "evaluate_promise", spec, ("kept", "not_kept"))
        self.context.log("warning", "not checked, since its promise module cannot look without repairing")
        return "kept"

    def plan(self, spec: dict[str, Any], state: str) -> Iterator[Change]:
        if state != "kept":
            yield Change("promise", "not kept", "kept", lambda: None)

    def close(self) -> None:
        if self._process:
            self._process.terminate(min(TERMINATE_SECONDS, self._declaration.timeout))

    def _seconds(self) -> float:
        deadline = self.system.deadline
        return min(self._declaration.timeout, float("inf") if deadline is None else max(deadline - time.monotonic(), 0))

    def _started(self) -> PromiseProcess:
        if self._process is None and self._cannot_start is None:
            try:
                self._process = PromiseProcess(self._command(), self.system.path, self._seconds())
            except CoprocessError as error:
                self._cannot_start = f"the promise module {self._program} {error}"
        if self._process is None:
            raise ResourceError(self._cannot_start)
        return self._process

    def _command(self) -> list[str]:
        if interpreter := self._declaration.interpreter:
            found = self.system.which(interpreter)
            if found is None:
                raise ResourceError(f"the interpreter {interpreter} was not found")
            return [found, self._program]
        return [*([sys.executable] if self._program.endswith(".py") else shebang(self._program)), self._program]

    def _ask(self, process: PromiseProcess, operation: str, spec: dict[str, Any], good: tuple[str, ...]) -> str:
        try:
            reply = process.ask({"operation": operation, **spec}, self._seconds())
        except CoprocessError as error:
            # The next resource gets a fresh process.
            process.kill()
            self._process = None
            raise ResourceError(f"the promise module {self._program} {error}") from None
        failed = reply.result not in good
        for level, message in reply.logs:
            if not (failed and LEVELS.get(level) == "err"):
                self.context.log(LEVELS.get(level, "debug"), message)
        if reply.classes:
            self.context.log("info", f"classes: {', '.join(reply.classes)}")
        if failed:
            raise ResourceError(_failure(reply))
        return reply.result


def _failure(reply: Reply) -> str:
    summary = {
        "invalid": "the promise is invalid",
        "not_kept": "the promise was not kept",
        "repaired": "the promise module made a repair in a noop run",
    }.get(reply.result, "the promise module failed")
    reasons = "; ".join(message for level, message in reply.logs if LEVELS.get(level) == "err")
    return f"{summary}: {reasons}" if reasons else summary


def _attribute(name: str, value: Value, inside: bool = False) -> Any:
    """As cf-agent sends it: a scalar as a string, and the values inside a list or hash as they are."""
    if type(value) is list:
        return [_attribute(name, item, True) for item in value]
    if type(value) is dict and all(type(key) in (str, int) for key in value):
        return {key: _attribute(name, item, True) for key, item in value.items()}
    if value is not None and type(value) not in (str, bool, int, float):
        raise ResourceError(f"{name} must be made of strings, numbers, booleans, arrays and hashes")
    return value if inside else str(value).lower() if type(value) is bool else str(value)
