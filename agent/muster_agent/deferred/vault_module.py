"""`vault_lookup::lookup`, with the arguments and logins of Vox Pupuli's module, whose own Ruby needs Puppet."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from muster_agent.deferred.vault_client import VaultClient, read_token
from muster_language import PuppetError, Sensitive, Value

NAME: Final = "vault_lookup::lookup"
OPTIONS: Final = (
    "vault_addr",
    "cert_path_segment",
    "cert_role",
    "namespace",
    "auth_namespace",
    "field",
    "auth_method",
    "role_id",
    "secret_id",
    "approle_path_segment",
    "agent_sink_file",
)
"""In the order in which the module's latest release takes them after the path."""
VARIABLES: Final = {
    "vault_addr": "VAULT_ADDR",
    "namespace": "VAULT_NAMESPACE",
    "auth_method": "VAULT_AUTH_METHOD",
    "role_id": "VAULT_ROLE_ID",
    "secret_id": "VAULT_SECRET_ID",
    "agent_sink_file": "VAULT_AGENT_SINK_FILE",
}
DEFAULTS: Final = {
    "auth_method": "cert",
    "cert_path_segment": "v1/auth/cert",
    "approle_path_segment": "v1/auth/approle",
}
RUBY_FILE: Final = "vault_lookup/lib/puppet/functions/vault_lookup/lookup.rb"


class ModuleLookup:
    """The function, for one run. It reads each secret once, since a login or a dynamic secret may not be repeatable."""

    def __init__(
        self,
        modulepath: Sequence[str],
        identity: str | None,
        environment: Mapping[str, str],
        log: Callable[[str, str], None],
    ) -> None:
        self._positions = _positions(modulepath)
        self._identity = identity
        self._environment = environment
        self._log = log
        self._secrets: dict[tuple[str | None, ...], Sensitive] = {}

    def __call__(self, arguments: list[Value]) -> Sensitive:
        if not arguments or type(arguments[0]) is not str or not arguments[0]:
            raise PuppetError(f"{NAME} takes the path of a secret first")
        path = arguments[0]
        variables = {name: self._environment[each] for name, each in VARIABLES.items() if each in self._environment}
        options = DEFAULTS | variables | self._given(arguments[1:])
        key = (path, *map(options.get, ("vault_addr", "namespace", "field")))
        if key not in self._secrets:
            self._secrets[key] = Sensitive(self._read(path, options))
        return self._secrets[key]

    def _given(self, arguments: list[Value]) -> dict[str, str]:
        if len(arguments) == 1 and type(arguments[0]) is dict:
            named = arguments[0]
        elif len(arguments) <= len(self._positions):
            named = dict(zip(self._positions, arguments, strict=False))
            if unknown := named.keys() - OPTIONS:
                raise PuppetError(f"This release of {NAME} takes {min(unknown)}, which muster does not know")
        else:
            raise PuppetError(f"{NAME} takes at most {len(self._positions) + 1} arguments")
        given = {}
        for name, wrapped in named.items():
            value = wrapped.value if type(wrapped) is Sensitive else wrapped
            if name not in OPTIONS:
                self._log("warning", f"{NAME} has no option {name}, so it is passed over")
            elif type(value) is str:
                given[name] = value
            elif value is not None:
                raise PuppetError(f"The {name} of {NAME} must be a string")
        return given

    def _read(self, path: str, options: Mapping[str, str]) -> Value:
        client = self._client(_required(options, "vault_addr"))
        token = self._token(client, options)
        answer = client.ask(f"v1/{path.removeprefix('/')}", token=token, namespace=options.get("namespace"))
        field = options.get("field")
        try:
            data = answer["data"].get("data", answer["data"])
            secret = data if field is None else data.get(field)
        except (LookupError, TypeError, AttributeError):
            raise PuppetError(f"Vault's answer for {path} does not hold a secret") from None
        if secret is None and field is not None:
            self._log("warning", f"The Vault secret {path} has no field {field}, so {NAME} gives undef")
        return secret

    def _client(self, address: str) -> VaultClient:
        try:
            parts = urlsplit(address)
        except ValueError:
            raise PuppetError("Vault's address must be an https: or http: URL") from None
        ca_files = [self._environment.get("VAULT_CACERT")]
        certificate = None
        if self._identity:
            ca_files.append(os.path.join(self._identity, "ca.pem"))
            certificate = (os.path.join(self._identity, "certificate.pem"), os.path.join(self._identity, "key.pem"))
        # As in the module, a path in the address is dropped.
        server = f"{parts.scheme}://{parts.netloc}"
        return VaultClient(server, tuple(filter(None, ca_files)), certificate=certificate, follows_standby=True)

    def _token(self, client: VaultClient, options: Mapping[str, str]) -> str | None:
        method = options["auth_method"]
        if method == "agent":
            # Vault Agent adds its own.
            return None
        if method == "agent_sink":
            return read_token(_required(options, "agent_sink_file"))
        if method == "approle":
            body = {name: _required(options, name) for name in ("role_id", "secret_id")}
        elif method != "cert":
            raise PuppetError(f"The auth_method of {NAME} is one of cert, approle, agent and agent_sink")
        elif client.certificate is None:
            raise PuppetError(
                f"{NAME} logs in with the node's certificate, and a run with no fleet has none",
                hint="Choose another auth_method, or use muster::vault_lookup with cert_file",
            )
        else:
            body = {"name": options["cert_role"]} if "cert_role" in options else {}
        mount = options[f"{method}_path_segment"].strip("/")
        return client.login(f"{mount}/login", body, options.get("auth_namespace", options.get("namespace")))


def _required(options: Mapping[str, str], name: str) -> str:
    if name not in options:
        raise PuppetError(f"{NAME} needs {name}", hint=f"Give that option, or set {VARIABLES[name]}")
    return options[name]


def _positions(modulepath: Sequence[str]) -> Sequence[str]:
    """Releases differ in the order of their arguments, so the installed one is asked for its own."""
    for folder in modulepath:
        file = Path(folder, RUBY_FILE)
        if file.is_file():
            return re.findall(r"(?m)^\s*optional_param .*:(\w+)\s*$", file.read_text(errors="replace")) or OPTIONS
    return OPTIONS
