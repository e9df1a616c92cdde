"""What a catalog costs to store in PostgreSQL, and a query to answer. The orchestrator's part runs in this process."""

import gc
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg

from benchmarks.compiling.usage import cpu_seconds, family
from benchmarks.load.roles import OWN_EVERY, ROLES, name_of, record_of
from muster_orchestrator.bootstrap import bootstrap, own_credentials
from muster_orchestrator.bus.inbox import Inbox
from muster_orchestrator.catalogs.bundles import held_digests
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.nodes import add_node
from muster_orchestrator.metrics import Metrics
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.query.selection import select_nodes
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.tables import metadata
from muster_proto.amqp import topology
from muster_proto.pki.credentials import Credentials
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec
from muster_proto.wire.sealing import SealKey
from muster_worker.fleet.bundles import RecordTrimmer
from tests.support.postgres import running_postgres

MOST_STORE_MS = 10
MOST_NODE_KB = 30
MOST_QUERY_MS = 100
KNOWN = 4 * len(ROLES)
"""The nodes that make the roles known."""
MEASURED = 200
REPEATS = 5
COPIED = ("factsets", "fact_groups", "catalogs", "node_bundles")
COPIES = """
    CREATE TEMPORARY TABLE copies AS SELECT name AS original, round || '.' || name AS copy
    FROM nodes, generate_series(1, {nodes} / {have}) AS round ORDER BY round, name LIMIT {nodes} - {have}
"""
TARGETS = ("facts.os.family = Debian", "facts.role = db", "facts.networking.fqdn ~ web-1", "class = base::part2")
QUERIES = (
    'inventory[certname] { facts.os.family = "Debian" }',
    'inventory[certname, facts.networking.fqdn] { facts.role = "db" }',
    'inventory[certname] { facts.networking.fqdn ~ "web-1" }',
    'nodes[certname] { facts { name = "role" and value = "db" } }',
    'nodes[certname] { resources { type = "Class" and title = "Base::Part2" } }',
    'resources[certname, parameters] { type = "Class" and title = "Db::Part1" }',
)


class Backlog:
    """Stands in for the broker's queue of records."""

    def consume(self, queue: str, deliver: Callable[[object], None], prefetch: int) -> None:
        if queue == topology.RECORDS.key:
            self.deliver = deliver


class Store:
    """An orchestrator's database and inbox, and a worker's way to them, with no broker between."""

    def __init__(self, context: AppContext, server: psutil.Process, database: psycopg.Connection) -> None:
        self.context, self._server, self._database = context, server, database
        folder, self._key = context.settings.state_dir / "worker", SealKey(context.authority.seal_secret)
        context.issue("one", "worker", folder)
        self._worker = EnvelopeCodec(Credentials.load(folder), None)
        codec = EnvelopeCodec(own_credentials(context), self._key)
        self._backlog, unused = Backlog(), lambda *_: None
        self._inbox = Inbox(context, codec, self._backlog, Metrics(context, dict), lambda: None, unused, unused)
        self._trimmer = RecordTrimmer(self._held)

    def _held(self, digests: list[str]) -> list[str]:
        with self.context.database.write() as connection:
            return held_digests(connection, self.context.cipher, digests)

    def enrol(self, numbers: range) -> list[str]:
        names = list(map(name_of, numbers))
        with self.context.database.write() as connection:
            for name in names:
                add_node(connection, name, {}, pull_only=False)
        return names

    def envelope(self, name: str, edition: int, own_every: int = OWN_EVERY, *, whole: bool = False) -> bytes:
        record = record_of(name, edition, own_every)
        if not whole:
            self._trimmer.trim(record)
        return self._worker.write(record, ORCHESTRATOR, seal_to=self._key.public, lifetime=24 * HOUR)

    def take(self, envelopes: Sequence[bytes]) -> None:
        """The inbox stores them as it does a backlog."""
        stored, sender = threading.Event(), self._worker.credentials.identity.name
        for number, body in enumerate(envelopes, 1):
            ack = stored.set if number == len(envelopes) else lambda: None
            self._backlog.deliver(SimpleNamespace(body=body, queue=topology.RECORDS.key, user=sender, ack=ack))
        self._inbox.run(stored)
        assert not self._database.execute("SELECT count(*) FROM dead_letters").fetchone()[0]

    def introduce(self, names: Sequence[str], edition: int, own_every: int = OWN_EVERY) -> None:
        for name in names:
            self.take([self.envelope(name, edition, own_every)])
            self._trimmer.confirm()

    def copy_nodes(self, nodes: int) -> None:
        """Copies every node under new names, in SQL, until there are this many. Sealed rows don't open for a copy."""
        self._database.execute(COPIES.format(nodes=nodes, have=KNOWN + MEASURED))
        for table, key in (("nodes", "name"), *((name, "node") for name in COPIED)):
            columns = [column.name for column in metadata.tables[table].c]
            renamed = {key: "copy", "facts": "replace(facts::text, original, copy)::json"}
            values = ", ".join(renamed.get(name, f'"{name}"') for name in columns)
            listed = ", ".join(f'"{name}"' for name in columns)
            source = f"{table} JOIN copies ON original = {key} ORDER BY copy"
            self._database.execute(f"INSERT INTO {table} ({listed}) SELECT {values} FROM {source}")
        self._database.execute("VACUUM ANALYZE")

    def size(self) -> int:
        return self._database.execute("SELECT pg_database_size(current_database())").fetchone()[0]

    def cost(self, title: str, work: Callable[[], object], count: int) -> float:
        """Prints and gives the CPU milliseconds for each of the `count` things that the work does."""
        server, own = cpu_seconds(family(self._server)), time.process_time()
        work()
        own, server = time.process_time() - own, cpu_seconds(family(self._server)) - server
        own, server = (1000 * seconds / count for seconds in (own, server))
        print(f"{title}: {own + server:.1f} ms of CPU (orchestrator {own:.1f}, PostgreSQL {server:.1f})")
        return own + server

    def storing(self, title: str, envelopes: Sequence[bytes]) -> float:
        size = sum(map(len, envelopes)) / len(envelopes) / 1000
        return self.cost(f"{title}, in {size:.0f} kB", partial(self.take, envelopes), len(envelopes))

    def select(self, target: str) -> list[str]:
        with self.context.database.read() as connection:
            return select_nodes(connection, target, 0, self.context.cipher)

    def ask(self, query: str) -> list[dict]:
        with self.context.database.read() as connection:
            return answer_query(connection, self.context.cipher, query)


@contextmanager
def opened_store() -> Iterator[Store]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="muster-load-")))
        postgres = stack.enter_context(running_postgres(durable=True))
        url = postgres.new_database()
        context = stack.enter_context(closing(bootstrap(Settings(state_dir=folder, database=url))))
        yield Store(context, psutil.Process(postgres.pid), stack.enter_context(psycopg.connect(url, autocommit=True)))


def measure_catalogs(store: Store) -> tuple[float, float]:
    """The milliseconds for a changed catalog, and the kilobytes for a node."""
    known = store.enrol(range(KNOWN))
    store.introduce(known, 0)
    names = store.enrol(range(KNOWN, KNOWN + MEASURED))
    size = store.size()
    store.storing("A node's first catalog and facts", [store.envelope(name, 0) for name in names])
    kilobytes = (store.size() - size) / MEASURED / 1000
    print(f"  The database grew by {kilobytes:.1f} kB for each")
    store.introduce(known, 1)
    changed = store.storing("A changed catalog", [store.envelope(name, 1) for name in names])
    whole = [store.envelope(name, 2, whole=True) for name in names]
    store.storing("A changed catalog, whole as release 0.1.0 sends it", whole)
    store.introduce(known, 3, own_every=1)
    unshared = [store.envelope(name, 3, own_every=1) for name in names[:20]]
    store.storing("A changed catalog, each of whose files names its node", unshared)
    store.take([store.envelope(name, 1) for name in known + names[:20]])
    return changed, kilobytes


def measure_queries(store: Store, nodes: int) -> float:
    """The milliseconds for the slowest."""
    store.copy_nodes(nodes)
    gc.freeze()  # As the orchestrator does once it has started.
    print(f"With {nodes:,} nodes:")
    costs = []
    for ask, text in [(store.select, each) for each in TARGETS] + [(store.ask, each) for each in QUERIES]:
        repeated = partial(list, map(ask, [text] * REPEATS))
        costs.append(store.cost(f"  {len(ask(text)):,} rows of {text}", repeated, REPEATS))
    return max(costs)


def measure_store(nodes: int = 10_000) -> tuple[dict[str, str], list[str]]:
    """Gives its rows of the table, and what falls short."""
    with opened_store() as store:
        changed, kilobytes = measure_catalogs(store)
        slowest = measure_queries(store, nodes)
    print(f"  The load average was {os.getloadavg()[0]:.1f}")
    rows = (
        ("CPU to store a changed catalog of 700 resources", changed, MOST_STORE_MS, "ms"),
        ("Database for each such node", kilobytes, MOST_NODE_KB, "kB"),
        (f"CPU for the slowest fact or class query at {nodes:,} nodes", slowest, MOST_QUERY_MS, "ms"),
    )
    figures = {measure: f"{found:.1f} {unit}" for measure, found, _, unit in rows}
    return figures, [f"{measure} is over {most} {unit}" for measure, found, most, unit in rows if found > most]
