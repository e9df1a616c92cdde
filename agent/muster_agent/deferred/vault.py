"""Reads a secret from Vault's key-value engine, version 1 or 2."""

import http.client
import ipaddress
import json
import ssl
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from muster_language import PuppetError, Sensitive, Value

_OPTIONS = ("address", "field", "namespace", "token_file", "ca_file", "cert_file", "key_file", "cert_role")
_VARIABLES = {"address": "VAULT_ADDR", "namespace": "VAULT_NAMESPACE", "ca_file": "VAULT_CACERT"}
_TIMEOUT_SECONDS = 30
_LARGEST_ANSWER = 4 * 2**20


def vault_lookup(arguments: list[Value], environment: Mapping[str, str]) -> Sensitive:
    if [type(argument) for argument in arguments] not in ([str], [str, dict]):
        raise PuppetError("muster::vault_lookup takes a path, and optionally a hash of options")
    path, given = arguments[0], arguments[1] if arguments[1:] else {}
    for name, value in given.items():
        if name not in _OPTIONS or type(value) is not str:
            raise PuppetError(f"The options of muster::vault_lookup are the strings {', '.join(_OPTIONS)}")
    options = {
        name: environment[variable] for name, variable in _VARIABLES.items() if environment.get(variable)
    } | given
    try:
        data = _ask(options, "GET", path, _token(options, environment))["data"]
        if {"data", "metadata"} <= data.keys():
            data = data["data"]
        if "field" in options and options["field"] not in data:
            raise PuppetError(f"The Vault secret {path} has no field {options['field']}")
    except (LookupError, TypeError, AttributeError):
        raise PuppetError(f"Vault's answer for {path} does not hold a key-value secret") from None
    return Sensitive(data[options["field"]] if "field" in options else data)


def _token(options: Mapping[str, str], environment: Mapping[str, str]) -> str:
    if "token_file" in options:
        try:
            with open(options["token_file"], encoding="utf-8-sig", errors="replace") as file:
                token = file.read(4096).strip()
        except OSError as error:
            raise PuppetError(f"Cannot read the Vault token in {options['token_file']}: {error.strerror}") from None
    elif "cert_file" in options:
        role = {"name": options["cert_role"]} if "cert_role" in options else {}
        token = _ask(options, "POST", "auth/cert/login", None, role)["auth"]["client_token"]
    else:
        token = environment.get("VAULT_TOKEN", "")
    if not (token and token.isascii() and token.isprintable()):
        raise PuppetError("There is no usable Vault token", hint="Give token_file or cert_file, or set VAULT_TOKEN")
    return token


def _ask(options: Mapping[str, str], method: str, path: str, token: str | None, body: object = None) -> Any:
    """Uses no proxy and follows no redirect, so the token goes to the given address alone."""
    if "address" not in options:
        raise PuppetError("Vault's address is not known", hint="Give the option address, or set VAULT_ADDR")
    named = {"X-Vault-Token": token, "X-Vault-Namespace": options.get("namespace")}
    headers = {name: value for name, value in named.items() if value}
    target = f"{urlsplit(options['address']).path.rstrip('/')}/v1/{quote(path.strip('/'))}"
    try:
        connection = _connect(options)
        try:
            connection.request(method, target, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read(_LARGEST_ANSWER)
        finally:
            connection.close()
    except (OSError, http.client.HTTPException, ValueError) as error:
        cause = error if isinstance(error, OSError) else type(error).__name__
        raise PuppetError(f"Cannot reach Vault at {options['address']}: {cause}") from None
    if response.status != 200:
        raise PuppetError(f"Vault answered {response.status} for {path}")
    try:
        return json.loads(answer)
    except (ValueError, RecursionError):
        raise PuppetError(f"Vault's answer for {path} is not JSON of at most 4 MiB") from None


def _connect(options: Mapping[str, str]) -> http.client.HTTPConnection:
    address = urlsplit(options["address"])
    host = address.hostname or ""
    if address.scheme == "http" and _is_loopback(host):
        return http.client.HTTPConnection(host, address.port, timeout=_TIMEOUT_SECONDS)
    if address.scheme != "https" or not host:
        raise PuppetError("Vault's address must be an https: URL, or an http: one on loopback")
    tls = ssl.create_default_context(cafile=options.get("ca_file"))
    if "cert_file" in options:
        tls.load_cert_chain(options["cert_file"], options.get("key_file"))
    return http.client.HTTPSConnection(host, address.port, timeout=_TIMEOUT_SECONDS, context=tls)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
