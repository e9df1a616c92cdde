"""The variables that exist before any manifest runs."""

from typing import Final

from muster_language.errors import PuppetError
from muster_language.node import Node
from muster_language.settings import Settings
from muster_language.values import Value

_PACKAGED_SETTINGS: Final[dict[str, Value]] = {
    "codedir": "/etc/puppetlabs/code",
    "confdir": "/etc/puppetlabs/puppet",
    "config": "/etc/puppetlabs/puppet/puppet.conf",
    "environmentpath": "/etc/puppetlabs/code/environments",
    "ssldir": "/etc/puppetlabs/puppet/ssl",
    "vardir": "/opt/puppetlabs/server/data/puppetserver",
    "server": "puppet",
    "serverport": 8140,
    "masterport": 8140,
    "user": "puppet",
    "group": "puppet",
    "digest_algorithm": "sha256",
    "noop": False,
    "rich_data": True,
    "tasks": False,
}
"""What `$settings::NAME` is on a Puppet Server as packaged."""


def top_variables(node: Node, settings: Settings) -> dict[str, Value]:
    """All but the facts, which are read only when code asks for them."""
    hostname, dot, domain = node.name.partition(".")
    trusted = {
        "authenticated": node.authenticated,
        "certname": node.name,
        "extensions": dict(node.extensions),
        "hostname": hostname,
        "domain": domain if dot else None,
        "external": {},
    }
    variables = {name: value for name, value in node.parameters.items() if name != "facts"}
    return variables | {
        "environment": settings.environment,
        "trusted": trusted,
        "server_facts": {"environment": settings.environment},
        "module_name": "",
        "title": "main",
        "name": "main",
    }


def puppet_setting(name: str, settings: Settings, in_fleet: bool) -> Value:
    known = _PACKAGED_SETTINGS | {
        "environment": settings.environment,
        "storeconfigs": in_fleet,
        "strict": "error" if settings.strict else "warning",
        "strict_variables": settings.strict,
    }
    if name == "all_local":
        return known
    if name == "puppetversion":  # Some modules read it, though Puppet has no such setting.
        return None
    if name not in known:
        raise PuppetError(f"muster has no $settings::{name}", hint=f"It has {', '.join(sorted(known))}.")
    return known[name]
