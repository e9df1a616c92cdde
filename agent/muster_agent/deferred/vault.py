"""`muster::vault_lookup`: reads a secret from Vault's key-value engine, version 1 or 2."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from muster_agent.deferred.vault_client import VaultClient, read_token, usable_token
from muster_language import PuppetError, Sensitive, Value

_OPTIONS = ("address", "field", "namespace", "token_file", "ca_file", "cert_file", "key_file", "cert_role")
_VARIABLES = {"address": "VAULT_ADDR", "namespace": "VAULT_NAMESPACE", "ca_file": "VAULT_CACERT"}


def vault_lookup(arguments: list[Value], environment: Mapping[str, str]) -> Sensitive:
    if [type(argument) for argument in arguments] not in ([str], [str, dict]):
        raise PuppetError("muster::vault_lookup takes a path, and optionally a hash of options")
    path = arguments[0]
    given = arguments[1] if arguments[1:] else {}
    for name, value in given.items():
        if name not in _OPTIONS or type(value) is not str:
            raise PuppetError(f"The options of muster::vault_lookup are the strings {', '.join(_OPTIONS)}")
    defaults = {name: environment[variable] for name, variable in _VARIABLES.items() if environment.get(variable)}
    options = defaults | given
    client = _client(options)
    token = _token(client, options, environment)
    answer = client.ask(f"v1/{path.strip('/')}", token=token, namespace=options.get("namespace"))
    try:
        data = answer["data"]
        if {"data", "metadata"} <= data.keys():
            data = data["data"]
        if "field" in options and options["field"] not in data:
            raise PuppetError(f"The Vault secret {path} has no field {options['field']}")
    except (LookupError, TypeError, AttributeError):
        raise PuppetError(f"Vault's answer for {path} does not hold a key-value secret") from None
    return Sensitive(data[options["field"]] if "field" in options else data)


def _client(options: Mapping[str, str]) -> VaultClient:
    if "address" not in options:
        raise PuppetError("Vault's address is not known", hint="Give the option address, or set VAULT_ADDR")
    if not _is_private(options["address"]):
        raise PuppetError("Vault's address must be an https: URL, or an http: one on loopback")
    return VaultClient(
        options["address"],
        ca_files=(options["ca_file"],) if "ca_file" in options else (),
        trusts_system="ca_file" not in options,
        certificate=(options["cert_file"], options.get("key_file")) if "cert_file" in options else None,
    )


def _token(client: VaultClient, options: Mapping[str, str], environment: Mapping[str, str]) -> str:
    if "token_file" in options:
        return read_token(options["token_file"])
    if "cert_file" in options:
        role = {"name": options["cert_role"]} if "cert_role" in options else {}
        return client.login("v1/auth/cert/login", role, options.get("namespace"))
    if not environment.get("VAULT_TOKEN"):
        raise PuppetError("There is no usable Vault token", hint="Give token_file or cert_file, or set VAULT_TOKEN")
    return usable_token(environment["VAULT_TOKEN"])


def _is_private(address: str) -> bool:
    """Whether nobody on the network can read what is sent there."""
    try:
        parts = urlsplit(address)
        if parts.scheme != "http":
            return parts.scheme == "https"
        return parts.hostname == "localhost" or ipaddress.ip_address(parts.hostname or "").is_loopback
    except ValueError:
        return False
