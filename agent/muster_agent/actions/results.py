"""Makes a result of how a program ended, in the shapes that Bolt gives."""

import re
from typing import Any, Final

import msgspec

from muster_agent.actions.output import OUTPUT_LIMIT, Capture
from muster_agent.actions.workspace import Exited
from muster_model.actions import ErrorKind, Result

_STRAY_BYTE: Final = re.compile("[\udc80-\udcff]")


def command_result(exited: Exited) -> Result:
    """For a command or a script."""
    printed = exited.printed
    value: dict[str, Any] = {
        "stdout": _text(printed.stdout),
        "stderr": _text(printed.stderr),
        "merged_output": _text(printed.merged),
        "exit_code": None if exited.cut_short else exited.status,
    }
    if printed.stdout.left_out or printed.stderr.left_out:
        value["_truncated"] = True
    if exited.cut_short:
        value |= exited.cut_short.value
    elif exited.status:
        message = f"The command failed with exit code {exited.status}"
        value["_error"] = _error(ErrorKind.COMMAND, "COMMAND_ERROR", message, exit_code=exited.status)
    return Result(value)


def task_result(name: str, exited: Exited) -> Result:
    printed = exited.printed
    if exited.cut_short:
        return Result(({} if printed.is_json else {"_output": _text(printed.stdout)}) | exited.cut_short.value)
    if printed.is_json and printed.stdout.left_out:
        message = f"The task ended with exit code {exited.status}, and its JSON is past {OUTPUT_LIMIT:,} bytes"
        return Result.failure(ErrorKind.OUTPUT_LIMIT, message, exit_code=exited.status)
    value = _task_value(printed.stdout)
    if exited.status and value.get("_error") is None:
        value["_error"] = _error(ErrorKind.TASK, "TASK_ERROR", _exit_message(exited), exit_code=exited.status)
    if "_error" in value:
        value["_error"] = _completed(name, value["_error"])
    return Result(value)


def _task_value(stdout: Capture) -> dict[str, Any]:
    if stdout.left_out:
        return {"_output": _text(stdout), "_truncated": True}
    try:
        text = stdout.content().decode()
    except UnicodeDecodeError:
        return {"_error": _error(ErrorKind.TASK, "TASK_ERROR", "The task's standard output is not UTF-8 text")}
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {"_output": text}


def _exit_message(exited: Exited) -> str:
    message = f"The task failed with exit code {exited.status}"
    if exited.printed.stdout.content():
        return message
    stderr = _text(exited.printed.stderr)
    return f"{message} and no stdout, but stderr contained:\n{stderr}" if stderr else f"{message} and no output"


def _completed(name: str, error: Any) -> dict[str, Any]:
    """A task's own error, with the keys that every error has."""
    if not isinstance(error, dict) or "msg" not in error:
        message = f"The _error of task {name} must be an object with a msg"
        return {"msg": message, "kind": ErrorKind.INVALID_ERROR.value, "details": {"original_error": error}}
    return error | {"kind": error.get("kind") or ErrorKind.UNNAMED.value, "details": error.get("details") or {}}


def _error(kind: ErrorKind, code: str, message: str, **details: Any) -> dict[str, Any]:
    return {"kind": kind.value, "issue_code": code, "msg": message, "details": details}


def _text(stream: Capture) -> str:
    """A byte that is not UTF-8 is spelled out in hex."""
    text = stream.content().decode(errors="surrogateescape")
    return _STRAY_BYTE.sub(lambda found: f"\\x{ord(found[0]) - 0xDC00:X}", text)
