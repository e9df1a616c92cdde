"""A worker's parts with a real compile process, and plain objects in place of the broker and the orchestrator."""

import hashlib
import itertools
import textwrap

from muster_model.snapshot import Entry, SnapshotIndex
from muster_proto.errors import Unavailable
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import CatalogRequest, FleetState, InventoryAnswer
from muster_proto.pki.certificates import Issuer
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import FOREVER, POOL, EnvelopeCodec
from muster_proto.wire.packing import pack, unpack
from muster_proto.wire.sealing import Grants, SealKey, make_secret
from muster_worker.cache.memory import CatalogCache
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.process import CompileProcess, Limits
from muster_worker.confining.confinement import Confinement
from muster_worker.fleet.groups import GroupVersions
from muster_worker.fleet.inventory import Inventory
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.serving.catalogs import CatalogService
from muster_worker.serving.exchange import CatalogExchange
from muster_worker.serving.inputs import InputSource
from muster_worker.serving.scheduling import RateLimiter
from muster_worker.settings import Settings
from tests.support.broker import issue


class Origin:
    """What the orchestrator holds."""

    def __init__(self, folder):
        self.folder, self.issuer, self.secret = folder, Issuer.create(), make_secret()
        self._numbers = itertools.count()
        self.codec = self.member(Role.ORCHESTRATOR, "main")
        self.fleet = FleetState(number=1)
        self.indexes, self.contents, self.rows, self.fetched = {}, {}, [], []
        self.up, self.groups = True, {}
        self.topics, self.questions = {}, 0

    def new_folder(self):
        return self.folder / str(next(self._numbers))

    def member(self, role, name, seal_key=None, **options):
        return EnvelopeCodec(issue(self.issuer, self.new_folder(), role, name, **options), seal_key)

    def store(self, files):
        entries = {}
        for path, text in files.items():
            content = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            entries[path] = Entry(hashlib.sha256(content).hexdigest(), len(content))
            self.contents[entries[path].digest] = content
        index = SnapshotIndex(entries)
        self.indexes[index.version] = index
        return index.version

    def deploy(self, files, environment="production"):
        self.fleet.environments[environment].version = version = self.store(files)
        self.fleet.number += 1
        return version

    def export(self, rows):
        self.rows = rows
        self.fleet.exports_revision += 1
        self.fleet.number += 1

    def state(self):
        return self._served(self.codec.write(self.fleet, POOL, lifetime=FOREVER))

    def index(self, version):
        return self._served(self.indexes[version])

    def stream_blobs(self, digests):
        self.fetched += digests
        return ((digest, iter([self._served(self.contents[digest])])) for digest in digests)

    def node_groups(self, version):
        return self._served(self.groups[version])

    def inventory(self, request):
        self.questions += 1
        revision = self.fleet.exports_revision
        return self._served(InventoryAnswer(exports_revision=revision, rows=pack(self.rows), topics=self.topics))

    def _served(self, answer):
        if not self.up:
            raise Unavailable("The orchestrator is not available")
        return answer


class WorkerParts:
    def __init__(self, origin, folder=None, **settings):
        self.origin, self.folder, settings = origin, folder or origin.new_folder(), Settings(**settings)
        self.codec = origin.member(Role.WORKER, "one", SealKey(origin.secret))
        self.snapshots = Snapshots(self.folder / "snapshots", origin, lambda: self.state.fleet.versions())
        self.state = FleetStateCache(self.folder / "state.json", self.codec, origin.state)
        self.inventory = Inventory(self.state, origin.inventory)
        self.methods = []
        limits = Limits(settings.compile_seconds, sharing=settings.sharing, check_every=settings.sharing_check_every)
        confinement = Confinement(lambda name: self.state.fleet.confines(name), settings, None)
        self.process = CompileProcess(limits, confinement, self.inventory.rows, self.methods.append)
        self.catalogs = CatalogService(
            self.codec,
            self.state,
            self.snapshots,
            InputSource(
                settings, self.codec.trust, confinement, GroupVersions(self.folder / "groups", origin.node_groups)
            ),
            Receipts(origin.secret, self.inventory, self.snapshots.change),
            CatalogCache(settings.cache_mb << 20),
            Grants(origin.secret),
            RateLimiter(settings.requests_per_minute),
        )

    def answer(self, codec, request):
        body = codec.write(request, POOL, seal_to=self.codec.seal_key.public)
        exchange = CatalogExchange(self.codec.read(body, CatalogRequest))
        self.was_at_once = self.catalogs.answer_if_unchanged(exchange)
        if not self.was_at_once:
            self.catalogs.answer(exchange, self.process, None)
        return exchange.answer, exchange.record()


class Asker:
    """A node that keeps its catalog and receipt as an agent does."""

    def __init__(self, origin, name="web1.example.com", **options):
        self.origin, self.codec = origin, origin.member(Role.NODE, name, **options)
        self.facts, self.receipt, self.document = {}, None, None

    def ask(self, worker, **fields):
        """The record's result, in lower case."""
        usual = {"facts": pack(self.facts), "receipt": self.receipt, "state_number": self.origin.fleet.number}
        self.answer, self.record = worker.answer(self.codec, CatalogRequest(**usual | fields))
        if self.answer.HasField("catalog"):
            self.receipt, self.document = self.answer.catalog.receipt, unpack(self.answer.catalog.document)
        elif self.answer.HasField("unchanged"):
            self.receipt.claim = self.answer.unchanged.claim
        return self.record.Result.Name(self.record.result).lower() if self.record else self.answer.WhichOneof("outcome")

    @property
    def notices(self):
        return [each["title"] for each in self.document["catalog"]["resources"] if each["type"] == "Notify"]
