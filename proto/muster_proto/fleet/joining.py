"""Enrols this host as a node, a worker or a gateway, and leaves a settings file from which its service starts."""

import threading
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import tomli_w
from cryptography import x509

from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.enrolment import Application, join
from muster_proto.fleet.https import orchestrator_address
from muster_proto.fleet.membership import FLEET_FILE, load_membership
from muster_proto.fleet.settings import MemberSettings
from muster_proto.pki.certificates import fingerprint
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role, common_name
from muster_proto.runtime.storage import exclusive_lock, write_file


@dataclass(frozen=True)
class Member:
    """A service that enrols in a fleet, as its settings describe it."""

    settings: MemberSettings
    state_dir: Path
    identity_dir: Path
    application: Callable[[], Application]
    """Put off until it is needed, since it may look up the host's name."""


def join_fleet(
    service: str, member: Member, url: str, token: str, config: Path, name: str | None, seconds: float
) -> str:
    """Gives the name that the host has in the fleet. The token is spent, and is not written anywhere."""
    orchestrator_address(url)
    if "." not in token:
        raise Refused("That is not a join token. `muster tokens join` prints one.")
    present = config if config.exists() else None
    role = Role.NODE if service == "agent" else Role(service)
    content = _with_orchestrator(present, url, name)
    if held := load_membership(member.identity_dir):
        _check_is_the_same(held.credentials, token, common_name(role, name) if name else None, role)
    config.parent.mkdir(0o755, parents=True, exist_ok=True)
    too_late = threading.Event()
    timer = threading.Timer(seconds, too_late.set)
    timer.daemon = True
    timer.start()
    with exclusive_lock(member.state_dir, service, 0o711 if role is Role.WORKER else 0o700):
        membership = join(
            member.identity_dir, replace(member.application(), orchestrators=(url,), token=token), too_late
        )
    timer.cancel()
    if membership is None:
        raise Unavailable(f"The orchestrator at {url} did not enrol this host within {seconds:g} seconds")
    identity = membership.credentials.identity
    if identity.role is not role:
        for file in (FLEET_FILE, "certificate.pem", "key.pem"):
            (member.identity_dir / file).unlink()
        raise Refused(
            f"The token was for a {identity.role}, not a {role}. Revoke {identity.name}, which it enrolled, "
            f"and take a token from `muster tokens join --role {role}`."
        )
    if content is not None:
        mode = config.stat().st_mode & 0o777 if present else 0o644
        write_file(config, content.encode(), mode)
    return identity.name


def _check_is_the_same(held: Credentials, token: str, name: str | None, role: Role) -> None:
    """Running the line again does no harm, but it never moves a host to another fleet or name."""
    fleets = map(fingerprint, x509.load_pem_x509_certificates(held.ca))
    if token.rpartition(".")[2] not in fleets:
        raise Refused(f"This host belongs to another fleet. To leave that one, remove {held.folder}.")
    if name not in (None, held.identity.name) or held.identity.role is not role:
        raise Refused(f"This host has joined already, as {held.identity.name}: see {held.folder}")


def _with_orchestrator(config: Path | None, url: str, name: str | None) -> str | None:
    """The file's new text, or None if it needs none. What an operator wrote there stays as it is."""
    text = config.read_bytes().decode("utf-8-sig") if config else ""
    written = tomllib.loads(text)
    if name and written.get("name", name) != name:
        raise Refused(f"{config} names this host {written['name']}, not {name}")
    if "orchestrators" not in written:
        return tomli_w.dumps({"orchestrators": [url]}) + text
    if orchestrator_address(url) not in map(orchestrator_address, written["orchestrators"]):
        raise Refused(f"{config} lists other orchestrators than {url}")
    return None
