"""The gateway service: joins the fleet, serves, and keeps itself current until told to stop."""

import socket
import threading
import time
from collections.abc import Callable
from typing import Final

import structlog

from muster_gateway.api.application import application
from muster_gateway.api.server import serving
from muster_gateway.parts import Gateway
from muster_gateway.settings import Settings
from muster_proto.errors import FleetError, Refused
from muster_proto.fleet.enrolment import join, renew_if_due
from muster_proto.pki.identity import Role
from muster_proto.runtime.monitoring import Monitor
from muster_proto.runtime.storage import exclusive_lock
from muster_proto.wire.envelope import HOUR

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
    settings, metrics_url = gateway.settings, ""
    with serving(application(gateway), settings.listen, settings.port, gateway.codec.credentials.folder) as reload:
        if settings.metrics_listen:
            ready = lambda: gateway.is_ready() and not stop.is_set()  # noqa: E731
            metrics_url = Monitor(settings.metrics_listen, gateway.metrics.registry, ready).url
        gateway.bus.start()
        threading.Thread(target=_keep_current, args=(gateway, reload), name="upkeep", daemon=True).start()
        log.info("gateway_started", port=settings.port, metrics=metrics_url)
        stop.wait()
        # Their agents are told to come back, and another gateway answers them.
        gateway.exchange.abandon()
    gateway.bus.close()


def _keep_current(gateway: Gateway, reload_certificate: Callable[[], None]) -> None:
    renewal_due = pruning_due = 0.0
    while True:
        gateway.state.changed.wait(UPKEEP_SECONDS)
        gateway.state.changed.clear()
        try:
            if time.monotonic() >= renewal_due:
                renewal_due = time.monotonic() + HOUR
                renew_if_due(gateway.codec, gateway.client)
                reload_certificate()
            if time.monotonic() >= pruning_due:
                pruning_due = time.monotonic() + PRUNE_SECONDS
                gateway.blobs.prune(gateway.settings.files_mb << 20)
            gateway.state.at_least(0)
        except (FleetError, OSError) as error:
            log.warning("upkeep_failed", reason=str(error))
