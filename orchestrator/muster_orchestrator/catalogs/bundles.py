"""Stores each bundle once, and which nodes have it. `muster_model.bundles` says what a bundle is.

A bundle of resources has a listing, which names them in the clear so that SQL can find them. Bundles whose resources
differ only in their parameters share one. A node has a bundle as part of its stored catalog, of its published one, or
of both.
"""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Final, NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, delete, exists, select, update

from muster_model.bundles import Bundle, BundledCatalog, Outline, parse_bundle
from muster_model.catalog import CatalogContent
from muster_model.item_pool import ItemPool
from muster_model.redaction import Secrets
from muster_orchestrator.inventory.resources import SHARED_ROWS_LOCK, name_resources, resource_id
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, insert_missing, lock, upsert
from muster_orchestrator.store.tables import bundles, listings, node_bundles
from muster_proto.errors import Unavailable

LONGEST_TITLE: Final = 2**20
"""Queries take titles from listings, and that of an `exec` may be a whole script."""
_OF_NODE: Final = node_bundles.c.node == bindparam("owner")
_READ_MEMBERS: Final = select(*node_bundles.c["bundle", "listing", "exports", "stored", "published"]).where(_OF_NODE)
_DROP_MEMBER: Final = delete(node_bundles).where(
    _OF_NODE, node_bundles.c.bundle == bindparam("gone"), node_bundles.c.exports == bindparam("of_exports")
)
_FIND_BUNDLES: Final = select(bundles.c.id, bundles.c.listing).where(bundles.c.id.in_(bindparam("ids")))
_HAS_LISTING: Final = select(exists().where(listings.c.id == bindparam("listing")))


class MissingBundle(Unavailable):
    """A bundle that an outline names is neither stored nor given."""


class Member(NamedTuple):
    """A stored bundle as part of a catalog."""

    bundle: int
    listing: int | None
    """None unless it holds resources."""
    exports: bool


class Membership(NamedTuple):
    """The bundles of a node's stored catalog, and of the one that other nodes see."""

    stored: frozenset[Member] = frozenset()
    published: frozenset[Member] = frozenset()


def bundle_id(cipher: ColumnCipher, digest: str) -> int:
    """Keyed, since the plain digest of a small bundle would let a reader of the database guess at a secret."""
    return cipher.number(["bundle", digest])


def read_membership(connection: Connection, node: str) -> Membership:
    rows = connection.execute(_READ_MEMBERS, {"owner": node}).all()
    return Membership(
        stored=frozenset(Member(*row[:3]) for row in rows if row.stored),
        published=frozenset(Member(*row[:3]) for row in rows if row.published),
    )


def change_membership(connection: Connection, node: str, before: Membership, after: Membership) -> None:
    """Writes only the rows that differ."""
    changed = (before.stored ^ after.stored) | (before.published ^ after.published)
    kept = changed & (after.stored | after.published)
    if gone := changed - kept:
        keys = [{"owner": node, "gone": each.bundle, "of_exports": each.exports} for each in gone]
        connection.execute(_DROP_MEMBER, keys)
    rows = [
        {"node": node, **each._asdict(), "stored": each in after.stored, "published": each in after.published}
        for each in kept
    ]
    upsert(connection, node_bundles, rows)


def store_bundles(
    connection: Connection, cipher: ColumnCipher, catalog: BundledCatalog, held: Iterable[Member] = ()
) -> frozenset[Member]:
    """Stores those that are new, or raises `MissingBundle` and stores none. `held` are known to be stored."""
    outline = catalog.outline
    ids = {digest: bundle_id(cipher, digest) for digest in outline.digests}
    known = {member.bundle: member.listing for member in held}
    if unknown := set(ids.values()) - known.keys():
        lock(connection, SHARED_ROWS_LOCK, shared=True)
    for part in chunks(unknown):
        known.update(connection.execute(_FIND_BUNDLES, {"ids": part}).all())
    new = sorted((key, digest) for digest, key in ids.items() if key not in known)
    if any(digest not in catalog.bodies for _, digest in new):
        raise MissingBundle("The catalog refers to resources that are not stored")
    listed = {*outline.resources.digests, *outline.exports.digests}
    rows = []
    for key, digest in new:
        body = catalog.bodies[digest]
        known[key] = (
            _store_listing(connection, cipher, parse_bundle(body), known.values()) if digest in listed else None
        )
        sealed = cipher.seal_bytes(body, f"bundle {key}")
        rows.append({"id": key, "listing": known[key], "wanted_at": time.time(), "sealed": sealed})
    insert_missing(connection, bundles, rows)
    in_catalog = (*outline.resources.digests, *outline.edges.digests, *outline.entries.digests)
    parts = [(digest, False) for digest in in_catalog] + [(digest, True) for digest in outline.exports.digests]
    return frozenset(Member(ids[digest], known[ids[digest]], exports) for digest, exports in parts)


def _store_listing(connection: Connection, cipher: ColumnCipher, bundle: Bundle, stored: Collection[int | None]) -> int:
    blank = Secrets.from_forms(bundle.secrets).blank
    names = [(each["type"], blank(each["title"])) for each in bundle.items]
    marks = [bool(each.get("exported")) for each in bundle.items]
    listing = cipher.number(["listing", names, marks])
    if listing not in stored and not connection.scalar(_HAS_LISTING, {"listing": listing}):
        name_resources(connection, names, longest=LONGEST_TITLE)
        rows = [
            {"id": listing, "place": place, "resource": resource_id(*name), "exported": marks[place]}
            for place, name in enumerate(names)
        ]
        insert_missing(connection, listings, rows)
    return listing


def want_bundles(connection: Connection, ids: Iterable[int]) -> set[int]:
    """Gives those that are stored, and has retention spare them for a while even if no node has them."""
    found: set[int] = set()
    for part in chunks(sorted(ids)):
        # Locks that are taken in one order can't leave two replicas waiting for each other.
        in_order = select(bundles.c.id).where(bundles.c.id.in_(part)).order_by(bundles.c.id).with_for_update()
        wanted = update(bundles).where(bundles.c.id.in_(in_order)).values(wanted_at=time.time())
        found.update(connection.scalars(wanted.returning(bundles.c.id)))
    return found


def held_digests(connection: Connection, cipher: ColumnCipher, digests: Iterable[str]) -> list[str]:
    """Those that a worker may leave out of its records."""
    by_id = {bundle_id(cipher, digest): digest for digest in digests}
    return [by_id[key] for key in want_bundles(connection, by_id)]


def open_bundles(connection: Connection, cipher: ColumnCipher, ids: Collection[int]) -> Iterator[tuple[int, Bundle]]:
    return ((key, parse_bundle(body)) for key, body in _open_bodies(connection, cipher, ids))


def _open_bodies(connection: Connection, cipher: ColumnCipher, ids: Collection[int]) -> Iterator[tuple[int, bytes]]:
    for part in chunks(ids, 200):
        rows = connection.execute(select(bundles.c.id, bundles.c.sealed).where(bundles.c.id.in_(part))).all()
        if len(rows) < len(part):
            raise MissingBundle("A stored catalog lacks some of its resources")
        for key, sealed in rows:
            yield key, cipher.open_bytes(sealed, f"bundle {key}")


def _read_bodies(connection: Connection, cipher: ColumnCipher, digests: Iterable[str]) -> dict[str, bytes]:
    by_id = {bundle_id(cipher, digest): digest for digest in digests}
    return {by_id[key]: body for key, body in _open_bodies(connection, cipher, by_id)}


def read_bundles(
    connection: Connection, cipher: ColumnCipher, digests: Iterable[str], given: Mapping[str, bytes] | None = None
) -> dict[str, Bundle]:
    """By digest. `given` has the JSON of some that may not be stored."""
    bodies = dict(given or {})
    bodies |= _read_bodies(connection, cipher, [digest for digest in digests if digest not in bodies])
    return {digest: parse_bundle(body) for digest, body in bodies.items()}


def assemble(
    connection: Connection, cipher: ColumnCipher, outline: Outline, pool: ItemPool | None = None
) -> CatalogContent:
    if pool:
        return pool.content(outline, partial(_read_bodies, connection, cipher))
    return outline.content(read_bundles(connection, cipher, outline.digests))


def seal_outline(cipher: ColumnCipher, node: str, outline: Outline) -> bytes:
    return cipher.seal_bytes(msgspec.json.encode(outline), f"outline of {node}")


def open_outline(cipher: ColumnCipher, node: str, sealed: bytes) -> Outline:
    return msgspec.json.decode(cipher.open_bytes(sealed, f"outline of {node}"), type=Outline)
