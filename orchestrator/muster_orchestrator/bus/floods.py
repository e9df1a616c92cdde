"""Shuts a node that floods the broker out of it for a while.

RabbitMQ can't ration a publisher. So workers and the inbox each keep a `FloodMeter`, spend nothing on what goes past
it, and name the node here. Its broker user is then deleted until the suspension ends. Its queue stays, and an honest
agent keeps its reports on disk meanwhile.
"""

import threading
import time
from typing import Final

import structlog

from muster_orchestrator.bus.broker_admin import BrokerAdmin
from muster_orchestrator.context import AppContext
from muster_orchestrator.metrics import Metrics
from muster_orchestrator.store.broker_users import end_suspensions, has_suspensions_to_end, suspend_user
from muster_orchestrator.trust import audit
from muster_proto.amqp.floods import ANONYMOUS

ANONYMOUS_RATE: Final = 100
"""During a flood that names no publisher, a node that sends more messages a second is taken for its source."""

log = structlog.get_logger()


class FloodGuard:
    """Begins and ends suspensions. Any thread may `note` a flood, and one calls `act`."""

    def __init__(self, context: AppContext, broker: BrokerAdmin, metrics: Metrics) -> None:
        self._context = context
        self._broker = broker
        self._metrics = metrics
        self._noted: set[str] = set()
        self.alarm = threading.Event()

    def note(self, node: str) -> None:
        self._noted.add(node)
        self.alarm.set()

    def act(self) -> None:
        """A flood that it fails to stop is noted again within seconds."""
        while self._noted:
            noted = self._noted.pop()
            for node in self._fastest_publishers() if noted == ANONYMOUS else [noted]:
                self._suspend(node)
        with self._context.database.read() as connection:
            is_due = has_suspensions_to_end(connection, time.time())
        if is_due:
            with self._context.database.write() as connection:
                end_suspensions(connection, time.time())

    def _fastest_publishers(self) -> list[str]:
        return [user for user, rate in self._broker.publishing_rates().items() if rate > ANONYMOUS_RATE]

    def _suspend(self, node: str) -> None:
        seconds = self._context.settings.flood_suspension_seconds
        with self._context.database.write() as connection:
            if not suspend_user(connection, node, time.time() + seconds):
                return
            audit.record(connection, "orchestrator", "suspend", node, seconds=seconds, reason="It flooded the broker")
        log.warning("node_suspended", node=node, seconds=seconds)
        self._metrics.suspensions.inc()
        self._broker.sync_users(node)
