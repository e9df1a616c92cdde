"""A node with its own key, certificate, connection and queue, which speaks the whole protocol and applies nothing."""

import time
from collections import Counter

from pika.spec import Basic, BasicProperties

from benchmarks.load import workload
from muster_agent.service.settings import Settings
from muster_proto.amqp import topology
from muster_proto.amqp.broker import backoff
from muster_proto.amqp.connection import GatheringConnection
from muster_proto.amqp.rpc import CLOCK_SKEW
from muster_proto.errors import Refused
from muster_proto.fleet.membership import Membership
from muster_proto.messages import (
    ActionCommand,
    ActionOrder,
    ActionRequest,
    ActionResult,
    CatalogAnswer,
    CatalogRequest,
    CommandAck,
    Receipt,
    Report,
    RunCommand,
)
from muster_proto.wire.envelope import ORCHESTRATOR, POOL, EnvelopeCodec, new_id
from muster_proto.wire.packing import pack_result


class LightAgent:
    """Only the thread of its loop may call it. It adds what happens to a tally that it shares with the others."""

    def __init__(self, membership: Membership, loop, tally: Counter[str]) -> None:
        self.name = membership.credentials.identity.name
        self._membership, self._loop, self._tally = membership, loop, tally
        self._codec = EnvelopeCodec(membership.credentials)
        self._parameters = membership.broker.parameters(membership.credentials)[0]
        self._channel = self._receipt = None
        self._failures = self._runs = self._state_number = 0
        self._jobs: set[str] = set()
        self._asked: dict[str, Report] = {}
        self._last, self._leaving = Report(), False

    def connect(self) -> None:
        self._leaving = False
        GatheringConnection(self._parameters, self._opened, self._ended, self._ended, self._loop)

    def disconnect(self) -> None:
        self._leaving = True
        self._channel.connection.close()

    def run(self, command: RunCommand | None = None) -> None:
        self._runs += 1
        report = Report(run_id=command.run_id if command else new_id(), started=time.time())
        report.job_ids.extend([command.job_id] if command else [])
        request = CatalogRequest(
            run_id=report.run_id,
            facts=workload.facts(self.name, self._runs),
            state_number=self._state_number,
            receipt=self._receipt,
            plugins="",
        )
        self._asked[sent := new_id()] = report
        lifetime = Settings.catalog_seconds + CLOCK_SKEW
        body = self._codec.write(request, POOL, seal_to=self._membership.pool_key, lifetime=lifetime, message_id=sent)
        self._publish(topology.ON_DEMAND if command else topology.SCHEDULED, body, Settings.catalog_seconds)
        self._tally["asked"] += 1

    def report(self, report: Report | None = None) -> None:
        """Without one, it tells of another run of its last catalog.

        A job's run of a new catalog has changes, and so has one in ten of the others.
        """
        if report is None:
            report = self._last
            report.run_id = new_id()
            report.ClearField("job_ids")
        changed = (report.job_ids and report.source == Report.COMPILED) or self._tally["reported"] % 10 == 0
        report.status, report.finished = Report.CHANGED if changed else Report.UNCHANGED, time.time()
        report.details, self._last = workload.details(self.name, changed), report
        self._tell(topology.REPORTS, report)
        self._tally["reported"] += 1

    def _opened(self, connection) -> None:
        connection.channel(on_open_callback=self._set_up)

    def _set_up(self, channel) -> None:
        def ready(_) -> None:
            self._channel, self._failures = channel, 0
            self._tally["connected"] += 1

        channel.add_on_close_callback(lambda *_: channel.connection.is_open and channel.connection.close())
        channel.add_on_return_callback(lambda *_: self._tally.update(["error: a message had no queue"]))
        channel.confirm_delivery(self._confirmed, callback=lambda _: None)
        channel.basic_consume(topology.node_queue(self.name), self._receive, callback=ready)

    def _ended(self, _, __) -> None:
        if self._channel:
            self._tally.update(connected=-1, disconnections=int(not self._leaving))
        self._channel = None
        if not self._leaving:
            self._loop.call_later(backoff(self._failures), self.connect)
            self._failures += 1

    def _confirmed(self, frame) -> None:
        if not isinstance(frame.method, Basic.Ack):
            self._tally["error: the broker refused a message"] += 1

    def _receive(self, channel, method, properties, body: bytes) -> None:
        channel.basic_ack(method.delivery_tag)
        try:
            verified = self._codec.read(
                body, RunCommand, CatalogAnswer, ActionCommand, ActionOrder, user=properties.user_id
            )
        except Refused:
            # A command that expired on its way is sent again.
            return
        message = verified.message
        if isinstance(message, ActionCommand | ActionOrder):
            self._act(message)
            return
        self._state_number = max(self._state_number, message.state.number)
        if isinstance(message, RunCommand):
            self._tell(topology.EVENTS, CommandAck(job_id=message.job_id))
            if message.job_id not in self._jobs:
                self._jobs.add(message.job_id)
                self.run(message)
        elif report := self._asked.pop(verified.header.answers, None):
            self._tally["answered"] += 1
            self._finish(report, message)

    def _act(self, message: ActionCommand | ActionOrder) -> None:
        """Whatever the action is, the node prints its name."""
        job = message.job_id
        if job in self._jobs:
            return
        if isinstance(message, ActionCommand):
            self._tell(topology.EVENTS, ActionRequest(job_id=job))
            return
        self._jobs.add(job)
        value = {"stdout": f"{self.name}\n", "stderr": "", "merged_output": f"{self.name}\n", "exit_code": 0}
        self._tell(topology.REPORTS, ActionResult(job_id=job, value=pack_result(value)))

    def _finish(self, report: Report, answer: CatalogAnswer) -> None:
        if answer.HasField("catalog"):
            self._receipt = Receipt.FromString(answer.catalog.receipt.SerializeToString())
            report.source, report.catalog_digest = Report.COMPILED, answer.catalog.digest
        elif answer.HasField("unchanged"):
            self._receipt.claim = answer.unchanged.claim
            report.source, report.catalog_digest = Report.CACHED, answer.unchanged.digest
        else:
            self._tally[f"error: {answer.failure.message or 'no catalog'}"] += 1
            return
        report.environment, report.version = answer.environment, answer.version
        for job in report.job_ids:
            self._tell(topology.EVENTS, CommandAck(job_id=job, stage=CommandAck.STARTED))
        self.report(report)

    def _tell(self, route: topology.Route, message) -> None:
        self._publish(route, self._codec.write(message, ORCHESTRATOR, seal_to=self._membership.orchestrator_key))

    def _publish(self, route: topology.Route, body: bytes, lifetime: float | None = None) -> None:
        if self._channel and self._channel.is_open:
            expiration = str(int(lifetime * 1000)) if lifetime else None
            properties = BasicProperties(delivery_mode=2, user_id=self.name, expiration=expiration)
            self._channel.basic_publish(*route, body, properties, True)
        else:
            self._tally["error: an agent had no connection"] += 1
