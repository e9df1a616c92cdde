"""Reads node groups from a file or the fleet, edits one, and has a change planned or deployed."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from muster.errors import CommandError
from muster.operator.client import Client, Record
from muster.operator.deploying import follow_deploy
from muster.operator.plans import follow_plan
from muster.output.console import Output
from muster_model.groups.group import SECRET, class_named
from muster_model.groups.yaml_form import SIZE_LIMIT, read_yaml
from muster_model.text import saved_text
from muster_model.wording import some_names


class Delivery(NamedTuple):
    """What is to be done with a change."""

    plan: bool
    run: Record | None
    check: bool
    detach: bool


def read_text(path: str) -> str:
    """`-` is standard input."""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        if len(content) > SIZE_LIMIT:
            raise CommandError(f"{path} is larger than its limit of {SIZE_LIMIT:,} bytes")
        return saved_text(content)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CommandError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def live_definitions(client: Client) -> tuple[str, dict[str, Record]]:
    """The live version, and each group of it without the values of its secrets."""
    listing = client.get("/groups")
    return listing["version"], {group["name"]: group["definition"] for group in listing["groups"]}


def deliver(client: Client, output: Output, edit: Record, delivery: Delivery) -> None:
    if delivery.plan:
        number = client.post("/plans/groups", edit)["id"]
        follow_plan(client, output, number, as_markdown=False, detailed_exitcodes=False)
        return
    deploy = client.post("/groups", {**edit, "run": delivery.run, "check": delivery.check})
    result = follow_deploy(client, output, deploy, detach=delivery.detach)
    output.document(result)
    warn_of_problems(output, client.get("/groups"))
    if not result["succeeded"]:
        raise SystemExit(1)


def warn_of_problems(output: Output, listing: Record) -> None:
    for problem in listing["problems"]:
        output.note(f"Warning: {some_names(problem['nodes'])} will get no catalog. {problem['text']}")


def assign(definition: Record, assignments: Sequence[str], *, secret: bool = False) -> None:
    """Each is `CLASS::PARAMETER=VALUE` or `VARIABLE=VALUE`. A value is YAML, but a secret is text or `@FILE`."""
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise CommandError("A value is set with CLASS::PARAMETER=VALUE or VARIABLE=VALUE")
        values, name = _holder(definition, key)
        if secret:
            values[name] = {SECRET: read_text(text[1:]).rstrip("\r\n") if text.startswith("@") else text}
        else:
            values[name] = read_yaml(text, f"The value of {key}") if text else ""


def unset(definition: Record, keys: Sequence[str]) -> None:
    for key in keys:
        values, name = _holder(definition, key)
        if name not in values:
            raise CommandError(f"The group does not set {key}")
        del values[name]


def choose_classes(definition: Record, added: Sequence[str], removed: Sequence[str]) -> None:
    classes = definition.setdefault("classes", {})
    for name in map(class_named, added):
        classes.setdefault(name, {})
    for name in map(class_named, removed):
        if classes.pop(name, None) is None:
            raise CommandError(f"The group has no class {name}")


def _holder(definition: Record, key: str) -> tuple[dict[str, Any], str]:
    """The hash that has a key's value, and its name there."""
    class_name, _, name = key.removeprefix("$").rpartition("::")
    if class_name:
        return definition.setdefault("classes", {}).setdefault(class_named(class_name), {}), name
    return definition.setdefault("variables", {}), name
