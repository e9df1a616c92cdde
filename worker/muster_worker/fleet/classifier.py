"""An external node classifier, called by Puppet's contract."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson
import structlog

from muster_language import PuppetError, Source
from muster_model.groups.classification import Classification
from muster_proto.runtime.programs import Account, run_program

log = structlog.get_logger()


def _log_failure(stderr_tail: str) -> None:
    log.warning("classifier_failed", stderr=stderr_tail)


def classify(
    program: Path, node: str, seconds: float, user: Account | None, on_failure: Callable[[str], None] = _log_failure
) -> Classification:
    """What a failing program says may concern other nodes, so it goes to `on_failure` and is not in the error."""
    from muster_language import read_yaml

    name = f"The classifier {program}"
    answer = read_yaml(Source(f"output of {program}", _output(program, node, seconds, user, on_failure)))
    if not isinstance(answer, dict) or not answer.keys() & {"classes", "parameters", "environment"}:
        raise PuppetError(f"{name} must print a YAML hash with classes, parameters or an environment for {node}")
    classes: Any = answer.get("classes") or {}
    if isinstance(classes, list) and all(isinstance(each, str) for each in classes):
        classes = dict.fromkeys(classes)
    if not isinstance(classes, dict) or not all(each is None or isinstance(each, dict) for each in classes.values()):
        raise PuppetError(f"{name} must give classes as a list of names, or a hash of each one's parameters")
    parameters, environment = answer.get("parameters") or {}, answer.get("environment") or ""
    if not isinstance(parameters, dict) or not isinstance(environment, str):
        raise PuppetError(f"{name} must give parameters as a hash, and environment as a string")
    try:
        return Classification(environment, orjson.dumps({"classes": classes, "parameters": parameters}))
    except orjson.JSONEncodeError:
        raise PuppetError(f"{name} must give plain data, whose hashes have strings as keys") from None


def _output(program: Path, node: str, seconds: float, user: Account | None, on_failure: Callable[[str], None]) -> str:
    try:
        status, output, complaint = run_program([str(program), node], user=user, cwd="/", timeout=seconds)
    except TimeoutError:
        raise PuppetError(f"The classifier {program} took more than {seconds:g} seconds for {node}") from None
    except OSError as error:
        raise PuppetError(f"The classifier {program} can't be run: {error.strerror}") from None
    if status:
        on_failure(complaint[-500:].decode(errors="replace"))
        raise PuppetError(f"The classifier {program} ended with status {status} for {node}")
    return output.decode("utf-8-sig", errors="replace")
