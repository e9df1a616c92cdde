"""Parses each distinct resource and edge once, for work that goes through many nodes' catalogs.

What two catalogs have in common is then the same objects, which a comparison passes over. So none may be changed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

import msgspec
import orjson
from msgspec import Raw, Struct

from muster_model.bundles import Bundle, Outline, joined_document, split_document
from muster_model.catalog import CatalogContent, CatalogDocument
from muster_model.redaction import SecretForms, Secrets
from muster_model.sources import Listings

POOL_BYTES: Final = 12 * 2**20
"""Of JSON, which takes several times that once it is parsed."""


class _RawBundle(Struct):
    """A bundle whose items are still JSON."""

    items: list[Raw]
    secrets: SecretForms


class ItemPool:
    """It starts afresh when it is full, which costs only time."""

    def __init__(self) -> None:
        self._empty()

    def _empty(self) -> None:
        self._items: dict[bytes, Any] = {}
        self._bundles: dict[str, Bundle] = {}
        self._plain: set[int] = set()
        """The ids of the items that add no secret to a catalog."""
        self._size = 0

    def document(self, document: bytes) -> tuple[CatalogDocument, Listings]:
        """Parses the JSON of an object with the `catalog` and its `sources`."""
        if self._size > POOL_BYTES:
            self._empty()
        return joined_document(*map(self._parsed, split_document(document)))

    def content(self, outline: Outline, read: Callable[[Sequence[str]], Mapping[str, bytes]]) -> CatalogContent:
        """`read` gives the JSON of bundles by their digests."""
        if self._size > POOL_BYTES:
            self._empty()
        for digest, body in read([each for each in outline.digests if each not in self._bundles]).items():
            raw = msgspec.json.decode(body, type=_RawBundle)
            self._bundles[digest] = Bundle(self._parsed(map(bytes, raw.items)), raw.secrets)
            self._size += 8 * len(raw.items)
        return outline.content(self._bundles)

    def secrets(self, *contents: CatalogContent) -> Secrets:
        """What `Secrets.of` gives."""
        return Secrets.of(*map(self._telling, contents))

    def _telling(self, content: CatalogContent) -> CatalogContent:
        resources = [each for each in content.resources if id(each) not in self._plain]
        return replace(content, catalog={"resources": resources, "edges": []})

    def _parsed(self, texts: Iterable[bytes]) -> list[Any]:
        items = self._items
        return [items.get(text) or self._add(text) for text in texts]

    def _add(self, text: bytes) -> Any:
        item = self._items.setdefault(text, orjson.loads(text))
        self._size += len(text)
        # A fragment is secret if its file hides its diffs.
        if not (Secrets.may_mark_private(text) or b"Concat_fragment" in text):
            self._plain.add(id(item))
        return item
