"""Everything that the orchestrator says over the broker: the fleet state, commands, and questions for workers."""

import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Final

import structlog
from google.protobuf.message import Message

from muster_model.actions import encode_action
from muster_model.confinement import covers
from muster_model.groups import NEWER_RELEASE_NEEDED, NODE_GROUPS
from muster_orchestrator.actions.orders import Order
from muster_orchestrator.context import AppContext
from muster_orchestrator.fleet_state import FleetState, current_state
from muster_orchestrator.inventory.nodes import EVERY_NODE
from muster_orchestrator.inventory.workers import ABSENT_SECONDS, present_workers
from muster_orchestrator.jobs.driver import Call, Command
from muster_orchestrator.jobs.rules import PROBE_SECONDS
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.amqp.bus import CONFIRM_SECONDS, Bus
from muster_proto.amqp.rpc import RpcClient
from muster_proto.errors import Refused, Unavailable
from muster_proto.wire.envelope import FOREVER, HOUR, POOL, EnvelopeCodec, VerifiedMessage
from muster_proto.wire.packing import compress
from muster_proto.wire.sealing import Grants, SealKey

REPEAT_STATE_SECONDS: Final = 30.0
LOCATE_SECONDS: Final = 120.0
CHECK_SECONDS: Final = 120.0
ASK_AGAIN_SECONDS: Final = 5.0

CodeQuestion = messages.PreviewRequest | messages.ValidateRequest | messages.ParameterRequest

log = structlog.get_logger()


def fleet_message(state: FleetState) -> messages.FleetState:
    message = messages.FleetState(number=state.number, revoked=state.revoked, exports_revision=state.exports_revision)
    message.cache_epoch = state.cache_epoch
    message.keys_revision = state.keys_revision
    message.topics.update(state.topics)
    message.adopted.extend(state.adopted)
    environments = message.environments
    if state.is_grouped:
        for name in state.environments:
            message.environments[name].version = NEWER_RELEASE_NEEDED
        environments = message.grouped_environments
        environments[NODE_GROUPS].version = state.groups
        message.branch_pins.extend(_branch_pins(state))
    for name, version in state.environments.items():
        environments[name].version = version
    pinned: dict[tuple[str, ...], list[str]] = {}
    for node, pin in state.pins.items():
        pinned.setdefault(tuple(pin), []).append(node)
    for (environment, version), names in pinned.items():
        environments[environment].pins.add(version=version, nodes=names)
    message.confined.extend(state.confined)
    if state.confined and not state.is_grouped:
        _hide_confined(message)
    frozen: dict[str, list[str]] = {}
    for node, reason in state.frozen.items():
        frozen.setdefault(reason, []).append(node)
    for reason, names in frozen.items():
        message.freezes.add(reason=reason, everyone=EVERY_NODE in names, nodes=[n for n in names if n != EVERY_NODE])
    return message


def _hide_confined(message: messages.FleetState) -> None:
    """A worker of the first release would run their code like any other."""
    for name, environment in message.environments.items():
        message.grouped_environments[name].CopyFrom(environment)
        if covers(message.confined, name):
            environment.CopyFrom(messages.Environment(version=NEWER_RELEASE_NEEDED))


def about_code(question: CodeQuestion, state: FleetState) -> CodeQuestion:
    """Makes sure that whichever worker takes the question either knows if the code is confined, or can't get it."""
    if state.confined:
        question.state_number = state.number
    if question.version and covers(state.confined, question.environment):
        question.confined_version, question.version = question.version, NEWER_RELEASE_NEEDED
    return question


def _branch_pins(state: FleetState) -> list[messages.BranchPin]:
    pins: dict[tuple[str, float, str], messages.BranchPin] = {}
    for node, (environment, until, home) in state.branch_pins.items():
        alike = messages.BranchPin(environment=environment, until=until, home=home)
        pins.setdefault((environment, until, home), alike).nodes.append(node)
    return list(pins.values())


def node_message(state: FleetState, node: str) -> messages.NodeState:
    reason = state.frozen.get(node, state.frozen.get(EVERY_NODE))
    return messages.NodeState(
        number=state.number,
        frozen=reason is not None,
        freeze_reason=reason,
        revoked=state.revoked_services,
        keys_revision=state.keys_revision,
    )


class Sender:
    """Signs and publishes the orchestrator's messages, and holds the fleet state that it last published."""

    def __init__(self, context: AppContext, codec: EnvelopeCodec, bus: Bus) -> None:
        self._context = context
        self._codec = codec
        self._bus = bus
        self._rpc = RpcClient(bus, codec, SealKey(context.authority.pool_secret).public)
        self._rpc.listen(
            messages.PreviewAnswer, messages.ValidateAnswer, messages.LocateAnswer, messages.ParameterAnswer
        )
        self._state: FleetState | None = None
        self._repeat_at = 0.0
        self._lock = threading.Lock()

    def state(self, *, repeat: bool = False) -> FleetState:
        """The current fleet state, which is published first if it is new."""
        with self._lock:
            known = self._state
            state = self._state = current_state(self._context.database, known)
            if state is not known:
                self._codec.trust.revoked = frozenset(state.revoked)
                self._codec.trust.adopted = frozenset(state.adopted)
            if repeat or state is not known or time.monotonic() > self._repeat_at:
                self._bus.publish(topology.STATE, self.state_envelope(state))
                self._repeat_at = time.monotonic() + REPEAT_STATE_SECONDS
            return state

    def state_envelope(self, state: FleetState) -> bytes:
        return self._codec.write(fleet_message(state), POOL, lifetime=FOREVER)

    def call_for_runbooks(self) -> None:
        """Tells the workers that a runbook is waiting. Those that know nothing of runbooks see only the state."""
        message = fleet_message(self.state())
        message.runbook_waiting = True
        self._bus.publish(topology.STATE, self._codec.write(message, POOL, lifetime=FOREVER))

    def _to_node(self, node: str, message: Message, lifetime: float) -> Future[bool]:
        body = self._codec.write(message, node, lifetime=lifetime)
        route = topology.command_route(node) if isinstance(message, messages.RunCommand) else topology.inbox(node)
        return self._bus.publish(route, body, lifetime=lifetime)

    def command(self, commands: Sequence[Command | Call], now: float) -> None:
        """Waits for nothing: a command that is lost is sent again by its job."""
        state = self.state()
        for command in commands:
            if isinstance(command, Call):
                self._call(command, state, max(command.expires_at - now, 0))
                continue
            options = command.options
            message = messages.RunCommand(
                job_id=command.job,
                run_id=command.run,
                state=node_message(state, command.node),
                noop=options.noop,
                tags=options.tags,
                skip_tags=options.skip_tags,
                environment=options.environment,
            )
            self._to_node(command.node, message, max(command.expires_at - now, 0))
            log.info("run_requested", node=command.node, job_id=command.job, run_id=command.run)

    def _call(self, call: Call, state: FleetState, lifetime: float) -> None:
        message = messages.ActionCommand(job_id=call.job, state=node_message(state, call.node), cancel=call.cancel)
        self._to_node(call.node, message, lifetime)
        if call.probe:
            self._to_node(call.node, messages.CancelCommand(job_id=call.job, probe=True), lifetime)

    def order(self, request: VerifiedMessage[Message], order: Order) -> None:
        """Answers a node's request for its action. If the answer is lost, the next command has it ask again."""
        node, grants = request.sender.name, Grants(self._context.authority.pool_secret)
        message = messages.ActionOrder(
            job_id=order.job,
            action=compress(encode_action(order.action)),
            grants={file.digest: grants.grant(node, file.digest) for file in order.action.files()},
            seconds=order.seconds,
        )
        try:
            body = self._codec.write(message, node, seal_to=request.header.reply_key, lifetime=PROBE_SECONDS)
        except Refused as error:
            log.warning("order_not_sent", node=node, job_id=order.job, reason=str(error))
            return
        self._bus.publish(topology.inbox(node), body, lifetime=PROBE_SECONDS)

    def cancel(self, runs: Iterable[tuple[str, str]]) -> None:
        for node, job in runs:
            self._to_node(node, messages.CancelCommand(job_id=job), HOUR)

    def send_node_states(self, names: Iterable[str]) -> None:
        """Sends each node its share of the fleet state, and waits until the broker has them all."""
        state = self.state()
        for sent in [self._to_node(name, node_message(state, name), HOUR) for name in names]:
            try:
                sent.result(CONFIRM_SECONDS)
            except TimeoutError:
                raise Unavailable("The broker is not taking messages") from None

    def ask(self, question: CodeQuestion, seconds: float) -> Future[Message]:
        """Puts a question to any worker. Cancel the future when giving up on it."""
        return self._rpc.submit(about_code(question, self.state()), topology.PREVIEWS, seconds)

    def module_folders(self, environment: str, version: str) -> list[str]:
        """A snapshot's modules, in the module path's order. Only a worker can tell, since that takes the language."""
        question = messages.LocateRequest(environment=environment, version=version)
        answer = self._ask_until_answered(question, LOCATE_SECONDS)
        assert isinstance(answer, messages.LocateAnswer)
        if answer.HasField("failure"):
            raise Unavailable(f"No worker could list the modules of {environment}: {answer.failure.message}")
        return list(answer.modules)

    def check_parameters(self, question: messages.ParameterRequest) -> bytes:
        """A task's parameters in JSON, once a worker has found them to be of the right types."""
        try:
            answer = self._ask_until_answered(about_code(question, self.state()), CHECK_SECONDS)
        except Unavailable as error:
            raise Unavailable(f"{error}. Checking a task's parameters takes a worker of this release") from None
        assert isinstance(answer, messages.ParameterAnswer)
        if answer.HasField("failure"):
            is_callers = answer.failure.cause == messages.Failure.CODE
            raise (Refused if is_callers else Unavailable)(answer.failure.message)
        return answer.values

    def _ask_until_answered(self, question: Message, seconds: float) -> Message:
        """A worker of the first release drops these questions, so in a pool of several each is asked more than once."""
        deadline = time.monotonic() + seconds
        asked = [self._rpc.submit(question, topology.ON_DEMAND, seconds)]
        try:
            while not (answered := wait(asked, ASK_AGAIN_SECONDS, FIRST_COMPLETED).done):
                with self._context.database.read() as connection:
                    pool = present_workers(connection)
                left = deadline - time.monotonic()
                if left <= 0 or (not pool and seconds - left > ABSENT_SECONDS):
                    raise Unavailable(f"No worker answered within {seconds:g} s" if pool else "No worker is running")
                if len(pool) > 1:
                    asked.append(self._rpc.submit(question, topology.ON_DEMAND, left))
            return answered.pop().result()
        finally:
            for each in asked:
                each.cancel()

    def ask_again(self) -> None:
        """For a new connection: answers that came while there was none had no queue to wait in."""
        self._rpc.resend()

    def await_answer(self, asked: Future[Message], seconds: float) -> Message:
        """It gives up early when there is no worker at all."""
        deadline = time.monotonic() + seconds
        while not wait([asked], ABSENT_SECONDS).done:
            with self._context.database.read() as connection:
                pool = present_workers(connection)
            if (not pool or time.monotonic() > deadline) and asked.cancel():
                raise Unavailable(f"No worker answered within {seconds:g} s" if pool else "No worker is running")
        return asked.result()
