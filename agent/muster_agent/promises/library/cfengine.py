"""The interface that CFEngine promise modules in Python are written against.

It runs under whichever interpreter a module asks for, so it needs only the standard library of Python 3.7.
"""

from __future__ import annotations

import copy
import inspect
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partialmethod
from typing import Any, NamedTuple, TextIO

_KINDS = {str: "a string", int: "an integer", bool: "true or false", list: "a list", tuple: "a list", dict: "data"}
_SHOWN_AT = {"verbose": ("verbose", "debug"), "debug": ("debug",)}


class ValidationError(Exception):
    """The promise is wrongly written."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class ProtocolError(ValidationError):
    """The agent has sent something that the module does not understand."""


class Result:
    """The words in which the protocol says how a request ended."""

    KEPT = "kept"
    REPAIRED = "repaired"
    NOT_KEPT = "not_kept"
    VALID = "valid"
    INVALID = "invalid"
    SUCCESS = "success"
    FAILURE = "failure"
    ERROR = "error"


class AttributeObject:
    """A promise's attributes, as those of an object."""

    def __init__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)

    def __repr__(self) -> str:
        return f"AttributeObject({vars(self)!r})"


class _Attribute(NamedTuple):
    """What a module has declared of one attribute."""

    typing: type
    default: Any
    required: bool
    default_to_promiser: bool
    validator: Callable[[Any], object] | None


class PromiseModule:
    """The base of a promise module. It speaks the protocol, and a subclass validates and evaluates promises."""

    supports_action_policy = False
    """Set it in a module that changes nothing when `metadata["action_policy"]` is `warn`."""

    def __init__(self, name: str = "promise_module", version: str = "0.0.0", record_file_path: str | None = None):
        self.name = name
        self.version = version
        self._record_path = record_file_path
        self._declared: dict[str, _Attribute] = {}
        self._log_level = "info"
        self._out: TextIO = sys.stdout

    def validate_promise(self, promiser: str, attributes: dict[str, Any], metadata: dict[str, Any]) -> None:
        """Raises `ValidationError` if the promise is wrongly written."""

    def evaluate_promise(self, promiser: str, attributes: dict[str, Any], metadata: dict[str, Any]) -> Any:
        """Gives a `Result`, or a pair of one and a list of classes."""
        raise NotImplementedError("the module must define evaluate_promise")

    def prepare_promiser_and_attributes(self, promiser: str, attributes: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return promiser, attributes

    def validate_attributes(self, promiser: str, attributes: dict[str, Any], metadata: Any = None) -> None:
        if self._declared:
            self.create_attribute_dict(promiser, attributes)

    def protocol_init(self, version: str | None) -> str:
        return Result.SUCCESS

    def protocol_terminate(self) -> str:
        return Result.SUCCESS

    def add_attribute(
        self,
        name: str,
        typing: type,
        default: Any = None,
        required: bool = False,
        default_to_promiser: bool = False,
        validator: Callable[[Any], object] | None = None,
    ) -> None:
        self._declared[name] = _Attribute(typing, default, required, default_to_promiser, validator)

    def create_attribute_dict(self, promiser: str, attributes: dict[str, Any]) -> dict[str, Any]:
        """Every declared attribute, checked, with the defaults filled in."""
        for name in sorted(attributes.keys() - self._declared.keys()):
            raise ValidationError(f"there is no attribute {name}")
        values = {}
        for name, declared in self._declared.items():
            if name in attributes:
                values[name] = attributes[name]
                if _KINDS.get(type(values[name])) != _KINDS.get(declared.typing):
                    raise ValidationError(f"{name} must be {_KINDS.get(declared.typing, declared.typing)}")
                if declared.validator:
                    declared.validator(values[name])
            elif declared.required:
                raise ValidationError(f"the attribute {name} is required")
            else:
                values[name] = promiser if declared.default_to_promiser else copy.copy(declared.default)
        return values

    def create_attribute_object(self, promiser: str, attributes: dict[str, Any]) -> AttributeObject:
        return AttributeObject(self.create_attribute_dict(promiser, attributes))

    def _log(self, level: str, message: object) -> None:
        if level not in _SHOWN_AT or self._log_level in _SHOWN_AT[level]:
            self._send("log_{}={}\n".format(level, str(message).replace("\n", "\\n")))

    log_critical = partialmethod(_log, "critical")
    log_error = partialmethod(_log, "error")
    log_warning = partialmethod(_log, "warning")
    log_notice = partialmethod(_log, "notice")
    log_info = partialmethod(_log, "info")
    log_verbose = partialmethod(_log, "verbose")
    log_debug = partialmethod(_log, "debug")

    def start(self, in_file: TextIO | None = None, out_file: TextIO | None = None) -> None:
        """Serves the agent until it says `terminate` or goes away."""
        self._out = out_file or sys.stdout
        lines = filter(str.strip, iter((in_file or sys.stdin).readline, ""))
        self._record("<", next(lines, ""))
        flags = " action_policy" if self.supports_action_policy else ""
        self._send(f"{self.name} {self.version} v1 json_based{flags}\n\n")
        for line in lines:
            self._record("<", line)
            request = json.loads(line)
            # A stray print() would otherwise be taken for a reply.
            with redirect_stdout(sys.stderr):
                reply = self._answer(request)
            self._send(json.dumps({"operation": request["operation"], **reply}) + "\n\n")
            if request["operation"] == "terminate":
                sys.exit(0)

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        operation = request["operation"]
        self._log_level = request.get("log_level", "info")
        try:
            if operation == "init":
                return {"result": self.protocol_init(None)}
            if operation == "terminate":
                return {"result": self.protocol_terminate()}
            if operation == "validate_promise":
                promise = self._promise(request)
                _call(self.validate_attributes, *promise)
                if _call(self.validate_promise, *promise) is not None:
                    raise TypeError("validate_promise must raise ValidationError or return nothing")
                return {"result": Result.VALID}
            if operation != "evaluate_promise":
                raise ProtocolError(f"there is no operation {operation}")
            outcome = _call(self.evaluate_promise, *self._promise(request))
            if outcome is None:
                raise TypeError("evaluate_promise must return a Result")
            result, classes = (outcome, ()) if isinstance(outcome, str) else outcome
            return {"result": result, "result_classes": list(classes or ())}
        except Exception as error:
            if isinstance(error, ValidationError) and operation == "validate_promise":
                self._log("error", error)
                return {"result": Result.INVALID}
            self._log("critical", f"{type(error).__name__}: {error}")
            return {"result": Result.ERROR}

    def _promise(self, request: dict[str, Any]) -> tuple[str, dict[str, Any], dict[str, Any]]:
        attributes = {name: self._typed(name, value) for name, value in request.get("attributes", {}).items()}
        metadata = {"promise_type": request.get("promise_type")}
        if self.supports_action_policy:
            metadata["action_policy"] = attributes.pop("action_policy", "fix")
        promiser, attributes = self.prepare_promiser_and_attributes(request["promiser"], attributes)
        return promiser, attributes, metadata

    def _typed(self, name: str, value: Any) -> Any:
        """Agents send every scalar as a string."""
        typing = self._declared[name].typing if name in self._declared and isinstance(value, str) else None
        if typing is int:
            with suppress(ValueError):
                return int(value)
        return {"true": True, "false": False}.get(value, value) if typing is bool else value

    def _send(self, text: str) -> None:
        self._record(">", text)
        self._out.write(text)
        self._out.flush()

    def _record(self, direction: str, text: str) -> None:
        if self._record_path:
            with open(self._record_path, "a") as file:
                file.write(f"{direction} {text}")


def _call(method: Callable[..., Any], promiser: str, attributes: dict[str, Any], metadata: dict[str, Any]) -> Any:
    """Older modules take no metadata."""
    try:
        inspect.signature(method).bind(promiser, attributes, metadata)
    except TypeError:
        return method(promiser, attributes)
    return method(promiser, attributes, metadata)
