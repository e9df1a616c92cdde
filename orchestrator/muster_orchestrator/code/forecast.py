"""The fleet as collectors and queries would find it once a surveyed version is live."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, Select, Text, select

from muster_model.bundles import Bundler
from muster_model.catalog import CatalogContent
from muster_model.errors import FleetError
from muster_model.item_pool import ItemPool
from muster_orchestrator.catalogs.bundles import Member, store_bundles, want_bundles
from muster_orchestrator.catalogs.publishing import open_content, read_published, seal_content
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay, collect_for
from muster_orchestrator.code.previews import Subject
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.exports import differing_types
from muster_orchestrator.inventory.residents import sight_of_queries
from muster_orchestrator.inventory.topics import ANY_RESOURCE, resource_topic
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.puppetdb.watching import read_answer
from muster_orchestrator.store.database import given_rows
from muster_orchestrator.store.sight import narrowed
from muster_proto.wire.packing import pack


class Forecast:
    """The planned catalogs that differ from the published ones. They are kept compressed, as there may be thousands."""

    version = ""

    def __init__(self, context: AppContext, environment: str, pool: ItemPool) -> None:
        """It answers as the code of that environment is answered."""
        self._context = context
        self._environment = environment
        self._pool = pool
        self._contents: dict[str, bytes] = {}
        self._exports: dict[str, CatalogContent] = {}
        self._exported_types: dict[str, set[str]] = {}
        self._topics: dict[str, set[str]] = {}
        self._members: dict[str, frozenset[Member]] = {}
        self._bundler = Bundler()
        self._topics_of = cache(self._read_topics)

    @property
    def nodes(self) -> Collection[str]:
        return self._contents.keys()

    def names(self, connection: Connection) -> Select[Any]:
        return select(given_rows(connection, [Text()], [(node,) for node in self.nodes]))

    def members(self, connection: Connection) -> Select[Any]:
        rows = [
            (node, *each) for node, members in self._members.items() for each in members if each.listing is not None
        ]
        return select(given_rows(connection, [Text(), BigInteger(), BigInteger(), Boolean()], rows))

    def content(self, node: str) -> CatalogContent:
        return open_content(self._context.cipher, node, self._contents[node])

    def exports(self, node: str) -> CatalogContent:
        return self._exports[node]

    def note(self, node: str, planned: CatalogContent | None) -> None:
        """None for a node that would get no catalog, and so keep its published one."""
        for kept in (self._contents, self._exports, self._exported_types, self._topics, self._members):
            kept.pop(node, None)
        if planned is None:
            return
        with self._context.database.read() as connection:
            published = read_published(connection, self._context.cipher, node, self._pool) or CatalogContent()
        exported = differing_types(published.exports, planned.exports)
        if types := exported | differing_types(published.resources, planned.resources):
            self._contents[node] = seal_content(self._context.cipher, node, planned)
            self._exports[node] = CatalogContent(exports=planned.exports, secrets=planned.secrets)
            self._exported_types[node] = exported
            self._topics[node] = {ANY_RESOURCE, *map(resource_topic, types)}

    def changed_answers(self, subjects: Iterable[Subject]) -> dict[Subject, bytes]:
        """The packed rows of each changed type of export, and of each of these queries whose answer would differ."""
        exported = {("exported", kind) for kinds in self._exported_types.values() for kind in kinds}
        answers = {}
        touched = exported.union(subject for subject in subjects if self.sources(subject))
        if any(kind == "query" for kind, _ in touched):
            self._store_bundles()
        for subject in touched:
            planned = self._answer(subject, self)
            if planned is not None and planned != self._answer(subject, NO_OVERLAY):
                answers[subject] = planned
        return answers

    def sources(self, subject: Subject) -> list[str]:
        """The nodes whose changes may alter an answer."""
        kind, text = subject
        if kind == "exported":
            return [node for node, types in self._exported_types.items() if text in types]
        return [node for node, topics in self._topics.items() if topics & self._topics_of(text)]

    def _read_topics(self, text: str) -> frozenset[str]:
        """A query that is refused may be one that was stored with a secret blanked out of it."""
        with self._context.database.read() as connection:
            try:
                return read_answer(connection, self._context.cipher, text).topics
            except FleetError:
                return frozenset([ANY_RESOURCE])

    def _store_bundles(self) -> None:
        """Queries are answered by SQL, so it must have the planned resources. No node has them, so they lapse."""
        database, cipher = self._context.database, self._context.cipher
        for node in self.nodes:
            if node not in self._members:
                bundled = self._bundler.bundle(node, self.content(node))
                with database.write() as connection:
                    self._members[node] = store_bundles(connection, cipher, bundled)
        with database.write() as connection:
            want_bundles(connection, {each.bundle for members in self._members.values() for each in members})

    def _answer(self, subject: Subject, overlay: Overlay) -> bytes | None:
        """None for a query that is refused, or was stored with a secret blanked out of it."""
        kind, text = subject
        with self._context.database.read() as connection:
            if kind == "exported":
                return pack(collect_for(connection, self._context.cipher, self._environment, text, overlay))
            try:
                with narrowed(connection, sight_of_queries(connection, self._environment)):
                    return pack(answer_query(connection, self._context.cipher, text, overlay))
            except FleetError:
                return None
