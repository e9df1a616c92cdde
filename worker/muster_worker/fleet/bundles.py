"""Leaves out of each record the parts of its catalog that the orchestrator already holds.

Only the orchestrator's word counts, since records may overtake each other or be set aside. A thread asks about the
bundles that were sent lately, so no request waits for that. Until the first answer, which also shows that the
orchestrator knows of bundles, records carry whole catalogs.
"""

import threading
from collections.abc import Callable
from typing import Final

import msgspec
import structlog
from cachetools import FIFOCache, TTLCache

from muster_model.bundles import Bundler
from muster_proto.errors import FleetError
from muster_proto.messages import CompileRecord
from muster_proto.wire.packing import compress, expand, unpack

ASK_SECONDS: Final = 2.0
TRUSTED_SECONDS: Final = 600.0
"""The orchestrator keeps a bundle that it has vouched for several times as long."""
MOST_HELD: Final = 50_000
MOST_ASKED: Final = 5000

log = structlog.get_logger()


class RecordTrimmer:
    """Turns a record's catalog into an outline and the bundles that are new. Safe to share among threads."""

    def __init__(self, ask: Callable[[list[str]], list[str]]) -> None:
        """`ask` gives those of some digests that the orchestrator holds."""
        self._ask = ask
        self._bundler = Bundler()
        self._lock = threading.Lock()
        self._held: TTLCache[str, None] = TTLCache(MOST_HELD, TRUSTED_SECONDS)
        self._sent: FIFOCache[str, None] = FIFOCache(MOST_ASKED)
        self._is_understood = False
        self._has_sent = False

    def trim(self, record: CompileRecord) -> None:
        compilation = record.compilation
        if not compilation.document:
            return
        self._has_sent = True
        if not self._is_understood:
            return
        exports, secrets = unpack(compilation.exports), unpack(compilation.secrets)
        catalog = self._bundler.bundle_json(record.node, expand(compilation.document), exports, secrets)
        outline = catalog.outline
        shared = {*outline.resources.shared, *outline.exports.shared, *outline.edges.shared, *outline.entries.shared}
        with self._lock:
            new = [digest for digest in catalog.bodies if digest not in self._held]
            self._sent.update(dict.fromkeys(shared.intersection(new)))
        record.bundled.outline = compress(msgspec.json.encode(outline))
        record.bundled.hidden = compress(msgspec.json.encode(catalog.hidden.forms()))
        record.bundled.bundles.extend(compress(catalog.bodies[digest]) for digest in new)
        compilation.document = b""

    def confirm(self) -> None:
        """Asks which of the bundles that were sent have been stored. The others are sent, and asked about, again."""
        with self._lock:
            sent, has_sent = list(self._sent), self._has_sent
            self._sent.clear()
            self._has_sent = False
        if not sent and (self._is_understood or not has_sent):
            return
        try:
            held = self._ask(sent)
        except FleetError as error:
            log.debug("bundles_not_confirmed", reason=str(error))
            return
        with self._lock:
            self._held.update(dict.fromkeys(held))
        self._is_understood = True

    def forget(self) -> None:
        """For a new connection to the broker: the orchestrator may have been restored from a backup meanwhile."""
        with self._lock:
            self._held.clear()
