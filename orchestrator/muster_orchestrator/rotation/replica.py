"""Keeps a running orchestrator on the fleet's current keys."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

import structlog

from muster_orchestrator.bootstrap import own_credentials
from muster_orchestrator.context import AppContext
from muster_orchestrator.trust.following import follow
from muster_orchestrator.trust.keyring import KeyKind
from muster_proto.pki.credentials import Credentials
from muster_proto.wire.envelope import POOL, EnvelopeCodec
from muster_proto.wire.sealing import SealKey

RENEWAL_SECONDS: Final = 600.0

log = structlog.get_logger()


class ReplicaKeys:
    """The codecs of one replica, which it renews as its certificate ages and as the keys change."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._revision = 0
        self._next_renewal = 0.0
        self.on_change: list[Callable[[], None]] = []
        credentials = own_credentials(context)
        self.codec = EnvelopeCodec(credentials)
        self.latecomers = EnvelopeCodec(credentials)
        """Only for requests for keys. It also reads certificates from retired CAs."""
        self._take_up()

    def keep_current(self) -> None:
        keys = self._context.keys
        try:
            keys.refresh()
            if keys.authority.ring.revision != self._revision or time.monotonic() >= self._next_renewal:
                self._take_up()
        finally:
            keys.announce(self._revision, self.codec.credentials.identity.serial)

    def _take_up(self) -> None:
        authority, codec = self._context.authority, self.codec
        ring, credentials = authority.ring, own_credentials(self._context)
        is_news = ring.revision != self._revision or credentials.certificate != codec.credentials.certificate
        self.latecomers.trust.use(authority.ca + ring.retired_cas)
        codec.trust.use(authority.ca)
        codec.open_with(*ring.secrets_of(KeyKind.ORCHESTRATOR))
        codec.fleet_keys = {POOL: SealKey(authority.pool_secret).public}
        codec.credentials = credentials
        if ring.revision and (folder := self._context.settings.broker_identity):
            self._follow_for_broker(folder)
        if is_news:
            for reload in self.on_change:
                reload()
            log.info("keys_taken_up", revision=ring.revision)
        self._revision, self._next_renewal = ring.revision, time.monotonic() + RENEWAL_SECONDS

    def _follow_for_broker(self, folder: Path) -> None:
        held, authority = Credentials.load(folder), self._context.authority
        with self._context.database.write() as connection:
            certificate = follow(connection, authority, held.certificate, authority.ring.revision, days=0)
        Credentials.save(folder, held.key, certificate, authority.ca)
