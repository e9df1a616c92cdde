"""Keeps a member on the fleet's current keys, and its certificate from expiring.

A member asks the orchestrator at its start, each hour, and whenever a message hints that the keys have changed. It
needs no current key to ask: the orchestrator knows its public key, and shows a chain that leads back to each earlier
CA. So a member that has slept through a whole rotation catches up in one call.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Final

import structlog

from muster_proto.amqp.broker import backoff
from muster_proto.errors import FleetError, Refused
from muster_proto.fleet.enrolment import ANSWER_LIMIT
from muster_proto.fleet.https import call
from muster_proto.fleet.membership import Membership, save_enrolment
from muster_proto.messages import Enrolment, KeysAnswer, KeysRequest
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.runtime.loops import Supervisor
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, POOL, EnvelopeCodec, parse

FIRST_CHECK_SECONDS: Final = 10.0
"""How long a start waits for the orchestrator. After that the service goes on with the keys that it has."""
PAUSE_SECONDS: Final = 1.0
LONGEST_RETRY_SECONDS: Final = 300.0

log = structlog.get_logger()


def ask_for_keys(urls: Sequence[str], credentials: Credentials, revision: int, instance: str = "") -> Enrolment:
    """`revision` is the one that the caller holds. The answer is sealed to a key that serves this one call."""
    codec = EnvelopeCodec(credentials)
    request = codec.write(KeysRequest(revision=revision, instance=instance), ORCHESTRATOR, lifetime=300)
    with call(urls, credentials.client_context(anonymous=True), "keys", request) as response:
        answer = parse(KeysAnswer, response.read(ANSWER_LIMIT))
    return parse(Enrolment, codec.seal_key.unseal(answer.seal_key, answer.enrolment, b"enrolment"))


def follow_for_broker(urls: Sequence[str], folder: Path, revision: int) -> int:
    """Brings RabbitMQ's files up to date, and gives the revision that they then have."""
    held = Credentials.load(folder)
    if held.identity.role is not Role.BROKER:
        raise Refused(f"{folder} holds the identity of {held.identity.name}, which is not a broker")
    enrolment = ask_for_keys(urls, held, revision)
    if held.is_outdated_by(enrolment.certificate, enrolment.ca):
        held = Credentials.save(folder, held.key, enrolment.certificate, enrolment.ca)
        log.info("keys_taken_up", revision=enrolment.keys_revision)
    if enrolment.keys_revision != revision:
        ask_for_keys(urls, held, enrolment.keys_revision)
    return enrolment.keys_revision


class KeyFollower:
    """Puts the current keys into a member's folder and its codec. Any thread may call it."""

    def __init__(self, urls: Sequence[str], codec: EnvelopeCodec, membership: Membership, instance: str = "") -> None:
        self.membership = membership
        self.on_change: list[Callable[[Membership], None]] = []
        self._urls = urls
        self._codec = codec
        self._instance = instance
        self._alarm = threading.Event()
        self._waiting: deque[Callable[[], None]] = deque()
        self._due = 0.0
        self._failures = 0
        self._equip(membership)

    def start(self, tasks: Supervisor) -> None:
        """Returns after the first check, so that nothing is sent under keys that were retired while it was off."""
        checked = threading.Event()
        self.check_soon(then=checked.set)
        tasks.repeat("keys", lambda: self._check_if_due(tasks.stopping), 5 * PAUSE_SECONDS, woken_by=self._alarm)
        checked.wait(FIRST_CHECK_SECONDS)

    def hear_of(self, revision: int) -> None:
        if revision > self.membership.keys_revision:
            self.check_soon()

    def check_soon(self, then: Callable[[], None] = lambda: None) -> None:
        """`then` is called after the check, on the follower's thread, whether or not the orchestrator answered."""
        self._waiting.append(then)
        self._alarm.set()

    def check(self) -> None:
        """After a change it asks again, which tells the orchestrator what it holds now."""
        if self._take_up_news():
            self._take_up_news()

    def _check_if_due(self, stopping: threading.Event) -> None:
        waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not waiting and time.monotonic() < self._due:
            return
        try:
            self.check()
            self._failures = 0
        except (FleetError, OSError) as error:
            self._failures += 1
            log.warning("renewal_failed", reason=str(error), expires=self._codec.credentials.identity.not_after)
        finally:
            self._due = time.monotonic() + (backoff(self._failures, LONGEST_RETRY_SECONDS) if self._failures else HOUR)
            for action in waiting:
                action()
        stopping.wait(PAUSE_SECONDS)

    def _take_up_news(self) -> bool:
        held = self.membership
        credentials = held.credentials
        enrolment = ask_for_keys(self._urls, credentials, held.keys_revision, self._instance)
        is_outdated = credentials.is_outdated_by(enrolment.certificate, enrolment.ca, enrolment.served_certificate)
        if enrolment.keys_revision == held.keys_revision and not is_outdated:
            return False
        membership = save_enrolment(credentials.folder, credentials.key, enrolment, held.fleet)
        self._equip(membership)
        for reload in self.on_change:
            reload(membership)
        self.membership = membership
        if membership.keys_revision != held.keys_revision:
            log.info("keys_taken_up", revision=membership.keys_revision)
        if membership.credentials.certificate != credentials.certificate:
            log.info("certificate_renewed", expires=membership.credentials.identity.not_after)
        return True

    def _equip(self, membership: Membership) -> None:
        codec = self._codec
        codec.trust.use(membership.credentials.ca)
        if membership.pool_secret:
            codec.open_with(membership.pool_secret, *membership.other_pool_secrets)
        codec.fleet_keys = {POOL: membership.pool_key, ORCHESTRATOR: membership.orchestrator_key}
        codec.credentials = membership.credentials
