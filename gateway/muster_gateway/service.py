"""The gateway service: joins the fleet, serves, and keeps itself current until told to stop."""

import socket
import threading
from typing import Final

import structlog

from muster_gateway.api.application import application
from muster_gateway.api.server import serving
from muster_gateway.parts import Gateway
from muster_gateway.settings import Settings
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.enrolment import join
from muster_proto.pki.identity import Role
from muster_proto.runtime.loops import Supervisor, upkeep
from muster_proto.runtime.monitoring import Monitor
from muster_proto.runtime.storage import exclusive_lock

UPKEEP_SECONDS: Final = 10
PRUNE_SECONDS: Final = 600

log = structlog.get_logger()


def serve(settings: Settings, stop: threading.Event) -> None:
    with exclusive_lock(settings.state_dir, "gateway"):
        joining = settings.application(settings.name or socket.gethostname().lower())
        membership = join(settings.state_dir / "identity", joining, stop)
        if membership is None:
            return
        identity = membership.credentials.identity
        if identity.role is not Role.GATEWAY:
            raise Refused(f"{identity.name} is not enrolled as a gateway: it needs a join token for the gateway role")
        _run(Gateway(settings, membership), stop)


def _run(gateway: Gateway, stop: threading.Event) -> None:
    settings = gateway.settings
    tasks = Supervisor()
    metrics_url = ""

    def is_ready() -> bool:
        return gateway.is_ready() and tasks.problem() is None and not stop.is_set()

    with serving(application(gateway), settings.listen, settings.port, gateway.codec.credentials.folder) as reload:
        if settings.metrics_listen:
            metrics_url = Monitor(settings.metrics_listen, gateway.metrics.registry, is_ready).url
        gateway.keys.on_change.append(lambda _: reload())
        gateway.keys.start(tasks)
        gateway.bus.start()
        tasks.repeat("upkeep", lambda: _catch_up(gateway), UPKEEP_SECONDS, woken_by=gateway.state.changed)
        tasks.repeat("pruning", lambda: _prune(gateway), PRUNE_SECONDS)
        log.info("gateway_started", port=settings.port, metrics=metrics_url)
        stop.wait()
        # Their agents are told to come back, and another gateway answers them.
        gateway.rpc.close(Unavailable("The gateway is stopping"))
    gateway.bus.close()


def _catch_up(gateway: Gateway) -> None:
    with upkeep():
        gateway.state.at_least(0)


def _prune(gateway: Gateway) -> None:
    with upkeep():
        gateway.blobs.prune(gateway.settings.files_mb << 20)
