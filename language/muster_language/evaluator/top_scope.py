"""The variables that exist before any manifest runs."""

from muster_language.node import Node
from muster_language.puppet_settings import setting_values
from muster_language.settings import Settings
from muster_language.values import Value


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


def puppet_settings(settings: Settings, in_fleet: bool) -> dict[str, Value]:
    """The variables of the class `settings`."""
    values = setting_values(settings.puppet, {"environment": settings.environment, "storeconfigs": in_fleet})
    return values | {"all_local": values}
