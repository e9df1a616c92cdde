"""Reads the settings of an agent, a worker or a gateway. Only the package that is asked for is imported."""

import socket
from pathlib import Path

from muster_proto.fleet.enrolment import Application
from muster_proto.fleet.joining import Member
from muster_proto.pki.identity import Role, common_name
from muster_proto.runtime.settings import load_settings


def load_member(service: str, config: Path | None, name: str | None = None) -> Member:
    return {"agent": _agent, "worker": _worker, "gateway": _gateway}[service](config, name)


def _agent(config: Path | None, name: str | None) -> Member:
    from muster_agent.service.joining import application_of
    from muster_agent.service.settings import Settings

    own = load_settings(Settings, config, name=name)
    return Member(own, own.state_dir, own.identity_dir, lambda: application_of(own))


def _worker(config: Path | None, name: str | None) -> Member:
    from muster_worker.settings import Settings

    own = load_settings(Settings, config, name=name)
    identity_dir = own.identity_dir or own.state_dir / "identity"
    return Member(own, own.state_dir, identity_dir, lambda: _named(own.name))


def _gateway(config: Path | None, name: str | None) -> Member:
    from muster_gateway.settings import Settings

    own = load_settings(Settings, config, name=name)
    return Member(own, own.state_dir, own.state_dir / "identity", lambda: _named(own.name))


def _named(name: str) -> Application:
    """The token gives the role."""
    return Application((), common_name(Role.NODE, name or socket.gethostname().lower()))
