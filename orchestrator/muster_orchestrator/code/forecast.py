"""The fleet as collectors and queries would find it once a surveyed version is live."""

from collections.abc import Collection, Iterable

from muster_model.catalog import CatalogContent
from muster_model.errors import FleetError
from muster_model.puppetdb.answers import ANY_TYPE, queried_types
from muster_orchestrator.catalogs.publishing import open_content, read_published, seal_content
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay, collect
from muster_orchestrator.code.previews import Subject
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.exports import differing_types
from muster_orchestrator.puppetdb.answers import answer_query
from muster_proto.wire.packing import pack


class Forecast:
    """The planned catalogs that differ from the published ones. They are kept compressed, as there may be thousands."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._contents: dict[str, bytes] = {}
        self._exports: dict[str, CatalogContent] = {}
        self._exported_types: dict[str, set[str]] = {}
        self._resource_types: dict[str, set[str]] = {}

    @property
    def nodes(self) -> Collection[str]:
        return self._contents.keys()

    def content(self, node: str) -> CatalogContent:
        return open_content(self._context.cipher, node, self._contents[node])

    def exports(self, node: str) -> CatalogContent:
        return self._exports[node]

    def note(self, node: str, planned: CatalogContent | None) -> None:
        """None for a node that would get no catalog, and so keep its published one."""
        for kept in (self._contents, self._exports, self._exported_types, self._resource_types):
            kept.pop(node, None)
        if planned is None:
            return
        with self._context.database.read() as connection:
            published = read_published(connection, self._context.cipher, node) or CatalogContent()
        exported = differing_types(published.exports, planned.exports)
        if types := exported | differing_types(published.resources, planned.resources):
            self._contents[node] = seal_content(self._context.cipher, node, planned)
            self._exports[node] = CatalogContent(exports=planned.exports, secrets=planned.secrets)
            self._exported_types[node], self._resource_types[node] = exported, types

    def changed_answers(self, subjects: Iterable[Subject]) -> dict[Subject, bytes]:
        """The packed rows of each changed type of export, and of each of these queries whose answer would differ."""
        exported = {("exported", kind) for kinds in self._exported_types.values() for kind in kinds}
        answers = {}
        for subject in exported.union(subject for subject in subjects if self.sources(subject)):
            planned = self._answer(subject, self)
            if planned is not None and planned != self._answer(subject, NO_OVERLAY):
                answers[subject] = planned
        return answers

    def sources(self, subject: Subject) -> list[str]:
        """The nodes whose changes may alter an answer."""
        kind, text = subject
        if kind == "exported":
            return [node for node, types in self._exported_types.items() if text in types]
        wanted = queried_types(text)
        return [node for node, types in self._resource_types.items() if ANY_TYPE in wanted or types & wanted]

    def _answer(self, subject: Subject, overlay: Overlay) -> bytes | None:
        """None for a query that is refused, or was stored with a secret blanked out of it."""
        kind, text = subject
        with self._context.database.read() as connection:
            if kind == "exported":
                return pack(collect(connection, self._context.cipher, text, overlay))
            try:
                return pack(answer_query(connection, self._context.cipher, text, overlay))
            except FleetError:
                return None
