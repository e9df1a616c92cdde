"""The variables that exist before any manifest runs."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from muster_language.code.node import Node
from muster_language.code.puppet_settings import setting_values
from muster_language.code.settings import Settings
from muster_language.values import MISSING, Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

SERVER_VARIABLES: Final = frozenset({"serverversion", "servername", "serverip", "serverip6"})
_LOOPBACK: Final = "127.0.0.1"


def top_variables(node: Node, settings: Settings) -> dict[str, Value]:
    """All but the facts and `SERVER_VARIABLES`, which are read only when code asks for them."""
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
        "server_facts": server_facts(settings) | {"environment": settings.environment},
        "module_name": "",
        "title": "main",
        "name": "main",
    }


def server_facts(settings: Settings) -> dict[str, Value]:
    address = settings.server_ip or _LOOPBACK
    address_name = "serverip6" if ":" in address else "serverip"
    return {"serverversion": settings.release, "servername": settings.server_name, address_name: address}


def server_variable(compilation: Compilation, name: str) -> Value:
    """One of `SERVER_VARIABLES`, or MISSING. A fact of the same name comes first."""
    if name == "serverip" and not compilation.settings.server_ip:
        compilation.warn_once(
            f"$serverip is {_LOOPBACK}. Set it with --server-ip, or with server_ip on the workers.", None
        )
    return server_facts(compilation.settings).get(name, MISSING)


@lru_cache(maxsize=16)
def _setting_values(settings: Settings, in_fleet: bool) -> Mapping[str, Value]:
    given = {"environment": settings.environment, "storeconfigs": in_fleet, "certname": settings.server_name}
    return setting_values(settings.puppet, given)


class SettingsClass:
    """The variables of the class `settings`."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._values = _setting_values(compilation.settings, compilation.in_fleet)

    def value(self, name: str) -> Value:
        """MISSING for an unknown one. Those that tell where the code lies are reads of it, so they wait to be asked."""
        layout = self._compilation.layout
        real_path = self._compilation.inputs.real_path
        match name:
            case "all_local":
                return {each: self.value(each) for each in self._values}
            case "manifest":
                return real_path(layout.manifest())
            case "modulepath":
                return ":".join(map(real_path, layout.modulepath))
            case "basemodulepath":
                return ":".join(map(real_path, self._compilation.settings.basemodulepath))
            case "config_version":
                return layout.config_version()
            case "hiera_config" if self._compilation.settings.hiera_config:
                return self._compilation.settings.hiera_config
        return self._values.get(name, MISSING)
