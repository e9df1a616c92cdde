"""How a node comes by its membership: from its state folder, by enrolling, or by adopting Puppet's certificate."""

import socket
import threading
from dataclasses import replace

from muster_agent.service.settings import Settings
from muster_proto.errors import Refused
from muster_proto.fleet.enrolment import Application, join
from muster_proto.fleet.membership import Membership, load_membership
from muster_proto.pki.identity import Role, common_name


def node_membership(settings: Settings, stop: threading.Event) -> Membership | None:
    """None when `stop` is set while it waits to join."""
    membership = load_membership(settings.identity_dir) or _first_membership(settings, stop)
    if membership is not None:
        identity = membership.credentials.identity
        if identity.role is not Role.NODE or settings.name not in ("", identity.name):
            raise Refused(f"{settings.identity_dir} holds the identity of {identity.name}. Remove it to enrol afresh.")
    return membership


def _first_membership(settings: Settings, stop: threading.Event) -> Membership | None:
    if settings.puppet_ssldir:
        from muster_agent.service.adoption import adopt

        return adopt(settings.puppet_ssldir, settings, stop)
    return join(settings.identity_dir, application_of(settings), stop)


def application_of(settings: Settings) -> Application:
    name = common_name(Role.NODE, settings.name or socket.getfqdn().lower())
    application = settings.application(name)
    if settings.csr_attributes is None:
        return application
    from muster_agent.service.csr_attributes import read_csr_attributes

    extensions, attributes = read_csr_attributes(settings.csr_attributes)
    return replace(application, extensions=extensions, attributes=attributes)
