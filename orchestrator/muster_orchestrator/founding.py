"""Makes a new fleet on the orchestrator's host: its CA, its database, and the files that its services need."""

import ipaddress
import os
import pwd
import re
import shlex
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

import tomli_w

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.puppet.ca_folder import read_ca_folder
from muster_orchestrator.puppet.ca_import import Imported, import_ca
from muster_orchestrator.settings import Settings
from muster_proto.amqp.broker import split_address
from muster_proto.errors import Refused
from muster_proto.runtime.storage import write_file

SERVICE_USER: Final = "muster"
TOKEN_HOURS: Final = 24
HOST_NAME: Final = re.compile(r"(?!-)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63}){0,20}")


@dataclass(frozen=True)
class NewFleet:
    """What an operator needs to know of a fleet that was just set up."""

    config: Path
    operator_config: Path
    broker_files: Path
    dashboard: str
    ca_fingerprint: str
    join: str
    """The line that joins one node."""
    imported: Imported | None
    """What was taken from a Puppet CA."""


def found_fleet(settings: Settings, folder: Path, user: str | None, puppet_ca: Path | None = None) -> NewFleet:
    """The settings file is written last, so an attempt that failed can simply be made again."""
    config = folder / "orchestrator.toml"
    if os.path.lexists(config):
        raise Refused(f"{config} exists, so this host is set up. Edit that file to change a setting.")
    _check(settings)
    owner = _owner(user)
    if owner and settings.state_dir.exists() and any(settings.state_dir.iterdir()):
        _check_is_state(settings.state_dir)
    folder.mkdir(0o755, parents=True, exist_ok=True)
    imported = import_ca(settings, read_ca_folder(puppet_ca)) if puppet_ca else None
    with closing(bootstrap(settings)) as context:
        context.write_broker_files(folder / "broker")
        context.write_operator_config(folder / "operator.toml")
        token = context.join_token(seconds=TOKEN_HOURS * 3600)
    if owner:
        for path in (settings.state_dir, *settings.state_dir.rglob("*")):
            os.chown(path, owner.pw_uid, owner.pw_gid, follow_symlinks=False)
    write_file(config, _toml(settings).encode(), 0o600)
    if owner:
        os.chown(config, -1, owner.pw_gid)
        config.chmod(0o640)
    host = settings.names[0]
    if ":" in host:
        host = f"[{host}]"
    url = f"https://{host}:{settings.port}"
    line = f"{shlex.join(['muster', 'join', url, token])} && systemctl enable --now muster-agent"
    dashboard = f"{settings.operator_url}/"
    return NewFleet(
        config, folder / "operator.toml", folder / "broker", dashboard, context.authority.fingerprint, line, imported
    )


def _check(settings: Settings) -> None:
    admin = urlsplit(settings.broker_admin)
    if not admin.username or not admin.password:
        raise Refused("The broker's management API needs a login in its URL: https://USER:PASSWORD@HOST:15671")
    if admin.scheme == "http" and not _is_loopback(admin.hostname or ""):
        raise Refused("The broker's management API needs https://, or its password would cross the network in clear")
    for host in (*settings.names, admin.hostname or "", *(split_address(at)[0] for at in settings.broker.addresses)):
        if not HOST_NAME.fullmatch(host) and _address(host) is None:
            raise Refused(f"{host!r} is not a host name or an IP address")
    if 0 in (settings.port, settings.operator_port) or settings.port == settings.operator_port:
        raise Refused("--port and --operator-port must be two different ports")


def _check_is_state(folder: Path) -> None:
    if not (folder / "lock").exists():
        raise Refused(
            f"{folder} holds other files, which would be given to the orchestrator's user. Name a new folder."
        )


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _owner(user: str | None) -> pwd.struct_passwd | None:
    """Who is to own the state, if not the caller."""
    try:
        account = pwd.getpwnam(user or SERVICE_USER)
    except KeyError:
        if user:
            raise Refused(f"There is no user {user}") from None
        return None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() == 0:
        return account
    if user:
        raise Refused(f"Only root can set up an orchestrator for the user {user}")
    return None


def _toml(settings: Settings) -> str:
    chosen = {
        "names": settings.names,
        "listen": settings.listen,
        "port": settings.port,
        "operator_listen": settings.operator_listen,
        "operator_port": settings.operator_port,
        "operator_tls": settings.operator_tls,
        "state_dir": str(settings.state_dir),
        "database": settings.database,
        "broker_admin": settings.broker_admin,
        "broker": {"addresses": settings.broker.addresses, "virtual_host": settings.broker.virtual_host},
    }
    if settings.fileserver_conf:
        chosen["fileserver_conf"] = str(settings.fileserver_conf)
    return tomli_w.dumps(chosen | ({"puppet": settings.puppet} if settings.puppet else {}))
