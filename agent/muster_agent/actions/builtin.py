"""The main program of the built-in tasks service, package and facts. It prints its result as a module's task does.

They use the native resource types, and give the same keys and words as the public modules of the same names.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import msgspec

from muster_agent.engine.context import RunContext
from muster_agent.engine.settings import RunSettings
from muster_agent.engine.step import explain
from muster_agent.errors import ResourceError
from muster_agent.facts.gather import gather_facts
from muster_agent.facts.settings import FactSettings
from muster_agent.resource import Context, Resource, ResourceType
from muster_agent.types.package.type import Package
from muster_agent.types.service.type import Service
from muster_model.actions import Result

_SERVICE_AIMS: Final[dict[str, tuple[dict[str, Any], str]]] = {
    "start": ({"ensure": "running"}, "started"),
    "stop": ({"ensure": "stopped"}, "stopped"),
    "enable": ({"enable": True}, "enabled"),
    "disable": ({"enable": False}, "disabled"),
}


class Call(msgspec.Struct):
    """What the agent writes to standard input."""

    name: str
    parameters: dict[str, Any]
    facts: FactSettings


def service(context: Context, action: str, name: str, provider: str | None = None) -> dict[str, Any]:
    kind = Service(context)
    if action in _SERVICE_AIMS:
        aim, done = _SERVICE_AIMS[action]
        return {"status": done if _converge(kind, _resource("service", name, provider, **aim)) else "in_sync"}
    spec = kind.parse(_resource("service", name, provider, ensure="running", enable=True))
    if action == "restart":
        kind.provider(spec).restart(spec)
        return {"status": "restarted"}
    state = kind.observe(spec)
    return {"status": state.ensure, "enabled": state.enable}


def package(
    context: Context, action: str, name: str, version: str | None = None, provider: str | None = None
) -> dict[str, Any]:
    def observe(ensure: str) -> tuple[str | None, str | None]:
        """The installed version and the latest, asked afresh."""
        kind = Package(context)
        state = kind.observe(kind.parse(_resource("package", name, provider, ensure=ensure)))
        return ", ".join(state.installed.versions) or None, state.latest

    before, latest = observe("latest" if action == "status" else "present")
    if action == "status":
        if before is None:
            return {"status": "absent"}
        if latest in (None, before):
            return {"status": "up to date", "version": before}
        return {"status": "out of date", "version": before, "latest": latest}
    ensure = {"install": version or "present", "upgrade": version or "latest", "uninstall": "absent"}[action]
    changed = _converge(Package(context), _resource("package", name, provider, ensure=ensure))
    if action == "uninstall":
        return {"status": "uninstalled" if changed else "absent"}
    after, _ = observe("present")
    if action == "upgrade":
        return {"status": "upgraded" if changed else "up to date", "old_version": before, "version": after}
    return {"status": "installed" if changed else "present", "version": after}


_ON_RESOURCES: Final[dict[str, Callable[..., dict[str, Any]]]] = {"service": service, "package": package}


def _resource(type_name: str, name: str, provider: str | None, **parameters: Any) -> Resource:
    return Resource(type_name, name, parameters | ({"provider": provider} if provider else {}))


def _converge(kind: ResourceType[Any, Any], resource: Resource) -> bool:
    """Gives whether anything had to change."""
    spec = kind.parse(resource)
    changes = list(kind.plan(spec, kind.observe(spec)))
    for change in changes:
        change.perform()
    return bool(changes)


def perform(call: Call) -> dict[str, Any]:
    if call.name == "facts":
        return gather_facts(call.facts).values
    core_facts = gather_facts(replace(call.facts, modules=(), external_dirs=(), cloud=False)).values
    with tempfile.TemporaryDirectory() as scratch, RunContext(RunSettings(vardir=scratch), core_facts) as context:
        try:
            return _ON_RESOURCES[call.name](context, **call.parameters)
        except (ResourceError, OSError) as error:
            return Result.failure(f"muster/{call.name}-error", explain(error)).value


def main() -> None:
    call = msgspec.json.decode(sys.stdin.buffer.read(), type=Call, dec_hook=lambda _, text: Path(text))
    json.dump(perform(call), sys.stdout)


if __name__ == "__main__":
    main()
