"""A catalog in parts that nodes can share, so that each part is sent and stored once.

Most of a catalog's resources are the same on every node of a role, and a few name the node itself. The `Bundler` sets
apart those that it has seen for no other node. It cuts the rest into runs, each of which ends with an item whose
checksum says so: a run is then the same in whichever catalog it turns up, and a change spoils only the run that it is
in. Each run is a `Bundle`, named by its digest. The `Outline` lists a catalog's bundles and says how they interleave.

Edges and the catalog's other entries are treated as resources are. Items stay JSON text throughout, since parsing a
catalog costs more than all the rest of storing it.
"""

import hashlib
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import msgspec
import orjson
from msgspec import Raw, Struct

from muster_model.catalog import CatalogContent, CatalogDocument, ResourceDocument
from muster_model.redaction import SecretForms, Secrets
from muster_model.sources import Listings

RESOURCES_A_BUNDLE: Final = 32
OTHERS_A_BUNDLE: Final = 128
"""These two are averages."""
MOST_ITEMS: Final = 1000
REMEMBERED_ITEMS: Final = 100_000
REMEMBERED_RUNS: Final = 20_000
_SHARED: Final = ""
_BODY: Final = b'{"items":[%b],"secrets":%b}'
_LISTS: Final = ("resources", "edges")


class Bundle(Struct, frozen=True):
    """Some items of a catalog, with as much of the catalog's secrets as must be hidden in them."""

    items: list[Any]
    secrets: SecretForms

    def shown_resources(self) -> list[ResourceDocument]:
        return list(map(Secrets.from_forms(self.secrets).hide_resource, self.items))


class Section(Struct, frozen=True):
    """One list of a catalog, as the digests of its bundles."""

    shared: list[str]
    own: list[str]
    own_places: list[int]
    """Where in the list each item of the `own` bundles stands."""

    @property
    def digests(self) -> list[str]:
        return [*self.shared, *self.own]

    def items(self, bundles: Mapping[str, Bundle]) -> list[Any]:
        items = [item for digest in self.shared for item in bundles[digest].items]
        own = (item for digest in self.own for item in bundles[digest].items)
        for place, item in zip(self.own_places, own, strict=True):
            items.insert(place, item)
        return items


class Outline(Struct, frozen=True):
    """A `CatalogContent` whose bulk is in bundles."""

    resources: Section
    exports: Section
    edges: Section
    entries: Section
    """Pairs of a key and its value: first the sources, and then all that the catalog has besides its two lists."""
    secrets: list[str]
    may_be_private: bool
    """False if the catalog has no secret, and no value that is marked as private or Deferred."""
    former_secrets: dict[str, list[str]] = {}

    @property
    def digests(self) -> list[str]:
        return [*self.resources.digests, *self.exports.digests, *self.edges.digests, *self.entries.digests]

    def content(self, bundles: Mapping[str, Bundle]) -> CatalogContent:
        catalog, sources = joined_document(
            *(each.items(bundles) for each in (self.resources, self.edges, self.entries))
        )
        return CatalogContent(catalog, self.exports.items(bundles), self.secrets, sources, self.former_secrets)


_NOTHING: Final = Section([], [], [])
EMPTY_OUTLINE: Final = Outline(_NOTHING, _NOTHING, _NOTHING, _NOTHING, [], may_be_private=False)


@dataclass(frozen=True)
class BundledCatalog:
    """An outline, with the JSON of its bundles by digest. It may lack those that its receiver is known to hold."""

    outline: Outline
    bodies: Mapping[str, bytes]
    hidden: Secrets
    """All that is to be hidden of the catalog."""


class _Document(Struct):
    """A catalog as a worker packs it for its node."""

    catalog: dict[str, Raw]
    sources: Raw = Raw(b"{}")


def digest_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


def parse_bundle(body: bytes) -> Bundle:
    return msgspec.json.decode(body, type=Bundle)


class Bundler:
    """Splits catalogs into bundles. What it remembers of earlier ones decides only how much they share."""

    def __init__(self) -> None:
        self._owners: dict[int, str] = {}
        self._older_owners: dict[int, str] = {}
        self._made: dict[bytes, tuple[str, bytes]] = {}
        """By a digest of a shared run and its catalog's secrets: its bundle's digest, and the secrets in it."""

    def bundle(self, node: str, content: CatalogContent) -> BundledCatalog:
        document = orjson.dumps({"catalog": content.catalog, "sources": content.sources})
        return self.bundle_json(node, document, content.exports, content.secrets)

    def bundle_json(
        self, node: str, document: bytes, exports: Sequence[ResourceDocument], secrets: Sequence[str]
    ) -> BundledCatalog:
        """`document` is the JSON of an object with the `catalog` and its `sources`."""
        resources, edges, entries = split_document(document)
        hidden = Secrets.of_json(resources, exports, secrets)
        bodies: dict[str, bytes] = {}

        def section(items: list[bytes], size: int, hiding: Secrets) -> Section:
            shared, own, places = self._split(node, items, size)
            forms = hashlib.sha256(msgspec.json.encode(hiding.forms())).digest()
            common = [self._shared_bundle(b",".join(run), hiding, forms) for run in shared if run]
            particular = [_own_bundle(b",".join(run), hiding) for run in own]
            bodies.update([*common, *particular])
            return Section([digest for digest, _ in common], [digest for digest, _ in particular], places)

        exported = [orjson.dumps(resource) for resource in exports]
        # Edges and entries are shown only with the whole catalog, so they carry no secrets of their own.
        outline = Outline(
            resources=section(resources, RESOURCES_A_BUNDLE, hidden),
            exports=section(exported, OTHERS_A_BUNDLE, hidden),
            edges=section(edges, OTHERS_A_BUNDLE, Secrets()),
            entries=section(entries, OTHERS_A_BUNDLE, Secrets()),
            secrets=list(secrets),
            may_be_private=bool(secrets) or Secrets.may_mark_private(document) or b'"Deferred"' in document,
        )
        return BundledCatalog(outline, bodies, hidden)

    def _shared_bundle(self, items: bytes, hiding: Secrets, forms: bytes) -> tuple[str, bytes]:
        """Searching a run for each secret costs more than all else here."""
        key = hashlib.sha256(items).digest() + forms
        made = self._made.get(key)
        if made is None:
            if len(self._made) >= REMEMBERED_RUNS:
                self._made = {}
            within = msgspec.json.encode(hiding.forms_within(items))
            made = self._made[key] = digest_of(_BODY % (items, within)), within
        return made[0], _BODY % (items, made[1])

    def _split(
        self, node: str, items: list[bytes], size: int
    ) -> tuple[list[list[bytes]], list[list[bytes]], list[int]]:
        """The runs of shared items, those of the node's own, and the places of its own."""
        run: list[bytes] = []
        shared, places, owners = [run], [], self._owners
        for place, checksum in enumerate(map(zlib.crc32, items)):
            if owners.get(checksum) != _SHARED and self._is_own(node, checksum):
                places.append(place)
                continue
            run.append(items[place])
            if checksum % size == 0 or len(run) == MOST_ITEMS:
                shared.append(run := [])
        own = [items[place] for place in places]
        return shared, [own[start : start + MOST_ITEMS] for start in range(0, len(own), MOST_ITEMS)], places

    def _is_own(self, node: str, checksum: int) -> bool:
        """Two generations of a plain dict forget what is not seen again, at a fraction of an LRU cache's cost."""
        owner = self._owners.get(checksum)
        if owner is None:
            owner = self._older_owners.get(checksum, node)
            if len(self._owners) >= REMEMBERED_ITEMS:
                self._older_owners, self._owners = self._owners, {}
        self._owners[checksum] = node if owner == node else _SHARED
        return owner == node


def split_document(document: bytes) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """The JSON of each resource, edge and entry, given that of an object with the `catalog` and its `sources`."""
    parsed = msgspec.json.decode(document, type=_Document)
    resources, edges = (_items(parsed.catalog.get(key, b"[]")) for key in _LISTS)
    entries = [("sources", parsed.sources)]
    entries += [(key, Raw(b"null") if key in _LISTS else value) for key, value in parsed.catalog.items()]
    return resources, edges, list(map(msgspec.json.encode, entries))


def joined_document(resources: list[Any], edges: list[Any], entries: list[Any]) -> tuple[CatalogDocument, Listings]:
    """The catalog and its sources, given what `split_document` gave, parsed."""
    (_, sources), *others = entries or [("sources", {}), *((key, None) for key in _LISTS)]
    lists = {"resources": resources, "edges": edges}
    catalog: Any = {key: lists.get(key, value) for key, value in others}
    return catalog, sources


def _items(array: Raw | bytes) -> list[bytes]:
    return list(map(bytes, msgspec.json.decode(array, type=list[Raw])))


def _own_bundle(items: bytes, hiding: Secrets) -> tuple[str, bytes]:
    body = _BODY % (items, msgspec.json.encode(hiding.forms_within(items)))
    return digest_of(body), body
