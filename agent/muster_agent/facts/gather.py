"""Collects facts from every source, in Facter's order of precedence."""

import os
from dataclasses import dataclass
from typing import Any

from muster_agent.facts.core import core_facts
from muster_agent.facts.core.machine import Machine
from muster_agent.facts.custom import python_facts, ruby_facts
from muster_agent.facts.external import external_facts
from muster_agent.facts.legacy import legacy_facts
from muster_agent.facts.settings import FactSettings
from muster_model.puppet_version import RELEASES

FACTER_RELEASES = {7: "4.3.0", 8: "4.10.0"}
"""The Facter of each version of Puppet. Modules test both to learn which language and facts they may use."""


@dataclass(frozen=True)
class Facts:
    values: dict[str, Any]
    problems: list[str]
    """One line for each fact that failed or timed out, and so is absent."""


def gather_facts(settings: FactSettings) -> Facts:
    problems: list[str] = []
    release = RELEASES[settings.puppet]
    core = core_facts(Machine(timeout=settings.timeout), problems)
    core["facterversion"] = FACTER_RELEASES[settings.puppet]
    legacy = legacy_facts(core)
    core.pop("lsb", None)
    values = {**core, **legacy}
    if settings.cloud:
        from muster_agent.facts.cloud import cloud_facts

        values |= cloud_facts(settings.cloud_url, core, settings.timeout, problems)
    if settings.certname is not None:
        values["puppetversion"] = release
        if settings.environment:
            values["agent_specified_environment"] = settings.environment

    folders = [*settings.external_dirs, *(module / "facts.d" for module in settings.modules)]
    external = external_facts(folders, settings.timeout, problems)
    forced = {**_environment_facts(), **settings.overrides}
    values |= external | forced
    values |= python_facts(settings, values, problems) | external | forced
    values |= ruby_facts(settings, values, external, forced, problems) | forced

    if settings.certname is not None:
        values |= {"clientcert": settings.certname, "clientversion": release, "clientnoop": settings.noop}
    if not settings.legacy:
        # Custom facts have had their use of the legacy ones. Those that another source replaced are no longer legacy.
        values = {name: value for name, value in values.items() if name not in legacy or value != legacy[name]}
    return Facts({name: _plain(values[name]) for name in sorted(values) if values[name] is not None}, problems)


def _environment_facts() -> dict[str, str]:
    prefix = "facter_"
    return {
        name[len(prefix) :].lower(): value
        for name, value in os.environ.items()
        if name.lower().startswith(prefix) and len(name) > len(prefix)
    }


def _plain(value: Any) -> Any:
    """The value as JSON can carry it: one odd fact must not cost a node its catalog."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {_plain(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or (isinstance(value, int | float) and -(2**63) <= value < 2**63):
        return value
    return value if isinstance(value, float) and abs(value) < float("inf") else str(value)
