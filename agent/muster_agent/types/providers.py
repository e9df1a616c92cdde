"""Which providers of the native types are ours. A resource that needs another goes to that provider's Ruby code."""

from collections.abc import Mapping
from typing import Any

from muster_agent.resource import Resource

OURS = {
    "cron": ("crontab",),
    "exec": ("posix", "shell"),
    "file": ("posix",),
    "file_line": ("ruby",),
    "group": ("groupadd",),
    "host": ("parsed",),
    "ini_setting": ("ruby",),
    "mount": ("parsed",),
    "package": ("apt", "dpkg", "dnf", "yum", "rpm", "pip", "pip3", "gem"),
    "service": ("systemd", "debian", "redhat", "init", "base"),
    "ssh_authorized_key": ("parsed",),
    "sshkey": ("parsed",),
    "user": ("useradd",),
    "yumrepo": ("inifile",),
}


def needs_ruby(resource: Resource, facts: Mapping[str, Any]) -> bool:
    provider = resource.parameters.get("provider")
    if provider is None and resource.type in ("package", "service"):
        from muster_agent.facts.providers import default_package_provider, default_service_provider

        default = default_package_provider if resource.type == "package" else default_service_provider
        provider = default(facts)
    return type(provider) is str and resource.type in OURS and provider not in OURS[resource.type]
