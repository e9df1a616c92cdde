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
from muster_agent.facts.vetting import usable_facts, within_limits
from muster_model.puppet_version import RELEASES

FACTER_RELEASES = {7: "4.3.0", 8: "4.10.0"}
"""The Facter of each version of Puppet. Modules test both to learn which language and facts they may use."""


@dataclass(frozen=True)
class Facts:
    """A node's facts, and what went wrong in gathering them."""

    values: dict[str, Any]
    problems: list[str]
    """One line for each fact that failed or timed out, and so is absent."""


def gather_facts(settings: FactSettings) -> Facts:
    problems: list[str] = []
    release = RELEASES[settings.puppet]
    core = usable_facts(core_facts(Machine(timeout=settings.timeout), problems), "of this machine", problems)
    core["facterversion"] = FACTER_RELEASES[settings.puppet]
    legacy = legacy_facts(core)
    core.pop("lsb", None)
    values = {**core, **legacy}
    if settings.cloud:
        from muster_agent.facts.cloud import cloud_facts

        metadata = cloud_facts(settings.cloud_url, core, settings.timeout, problems)
        values |= usable_facts(metadata, "of the cloud", problems)
    if settings.certname is not None:
        values["puppetversion"] = release
        if settings.environment:
            values["agent_specified_environment"] = settings.environment

    module_folders = [module / "facts.d" for module in settings.modules]
    external = external_facts(settings.external_dirs, module_folders, settings.timeout, problems)
    forced = usable_facts({**_environment_facts(), **settings.overrides}, "of a variable or setting", problems)
    values |= external | forced
    values |= usable_facts(python_facts(settings, values, problems), "of a module's Python", problems)
    values |= external | forced
    values |= usable_facts(ruby_facts(settings, values, external, forced, problems), "of a module's Ruby", problems)
    values |= forced

    if settings.certname is not None:
        values |= {"clientcert": settings.certname, "clientversion": release, "clientnoop": settings.noop}
    if not settings.legacy:
        # Custom facts have had their use of the legacy ones. Those that another source replaced are no longer legacy.
        values = {name: value for name, value in values.items() if name not in legacy or value != legacy[name]}
    present = {name: values[name] for name in sorted(values) if values[name] is not None}
    return Facts(within_limits(present, problems), problems)


def _environment_facts() -> dict[str, str]:
    prefix = "facter_"
    return {
        name[len(prefix) :].lower(): value
        for name, value in os.environ.items()
        if name.lower().startswith(prefix) and len(name) > len(prefix)
    }
