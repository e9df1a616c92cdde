"""Exported resources, and the nodes that must collect them again."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Final, cast

from sqlalchemy import Connection, delete, exists, select, update

from muster_model.catalog import CatalogContent, CollectedResource, ResourceDocument
from muster_orchestrator.fleet_state import note_numbered_change
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import increment, upsert
from muster_orchestrator.store.tables import catalogs, collectors, export_types, exports, nodes

borrowed_exports: Final = nodes.c.name.in_(select(exports.c.node)) & nodes.c.name.not_in(
    select(catalogs.c.node).where(~catalogs.c.exports_held)
)
"""A condition on nodes: its exports are not those of its stored catalog, as after an import from PuppetDB."""
lacks_collected: Final = (
    select(collectors.c.node)
    .join(export_types, export_types.c.type == collectors.c.type)
    .where(collectors.c.node == nodes.c.name, collectors.c.collected < export_types.c.state_number)
    .exists()
)
"""A condition on nodes: what it collects or queries has changed since its last catalog."""

_QUERIED: Final = "?"
"""In `collectors` and `export_types`, it marks what is the key of a query rather than a type."""
_IS_LACKED: Final = exists().where(
    collectors.c.type == export_types.c.type, collectors.c.state_number < export_types.c.state_number
)


def publish_exports(
    connection: Connection,
    cipher: ColumnCipher,
    node: str,
    resources: Iterable[ResourceDocument],
    secrets: Collection[str] = (),
) -> None:
    """Makes these the node's only exports. The revision moves only if that changes something."""
    by_type: dict[str, list[ResourceDocument]] = {}
    for resource in resources:
        by_type.setdefault(resource["type"], []).append(resource)
    within = {kind: _secrets_in(listed, secrets) for kind, listed in by_type.items()}
    digests = {kind: cipher.digest([*map(_placeless, listed), *within[kind]]) for kind, listed in by_type.items()}
    held = {
        row[0]: row[1]
        for row in connection.execute(select(exports.c.type, exports.c.digest).where(exports.c.node == node))
    }
    changed = sorted(kind for kind in held.keys() | digests.keys() if held.get(kind) != digests.get(kind))
    if not changed:
        return
    _note_changed(connection, changed, note_numbered_change(connection))
    increment(connection, "exports")
    connection.execute(delete(exports).where(exports.c.node == node, exports.c.type.in_(changed)))
    for kind in by_type.keys() & changed:
        sealed = cipher.seal({"resources": by_type[kind], "secrets": within[kind]}, f"exports of {node}")
        row = {"type": kind, "node": node, "digest": digests[kind], "has_secrets": bool(within[kind]), "sealed": sealed}
        upsert(connection, exports, [row])


def outdate_exports(connection: Connection, node: str) -> None:
    """For a node that has moved, whose exports may now be for other collectors although they are the same."""
    if kinds := connection.scalars(select(exports.c.type).where(exports.c.node == node)).all():
        _note_changed(connection, sorted(kinds), note_numbered_change(connection))
        increment(connection, "exports")


def _note_changed(connection: Connection, kinds: Iterable[str], state_number: int) -> None:
    upsert(
        connection, export_types, [{"type": kind, "state_number": state_number, "at": time.time()} for kind in kinds]
    )


def query_key(cipher: ColumnCipher, text: str) -> str:
    return _QUERIED + cipher.digest(text)[:32]


def note_changed_answer(connection: Connection, key: str, state_number: int) -> None:
    """Outdates the nodes that last asked a query under an earlier fleet state."""
    _note_changed(connection, [key], state_number)


def differing_types(before: Iterable[ResourceDocument], after: Iterable[ResourceDocument]) -> set[str]:
    old, new = _by_type(before), _by_type(after)
    return {kind for kind in old.keys() | new.keys() if not _alike(old[kind], new[kind])}


def _by_type(resources: Iterable[ResourceDocument]) -> defaultdict[str, list[ResourceDocument]]:
    by_type = defaultdict(list)
    for resource in resources:
        by_type[resource["type"]].append(resource)
    return by_type


def _alike(old: list[ResourceDocument], new: list[ResourceDocument]) -> bool:
    pairs = zip(old, new, strict=True)
    return len(old) == len(new) and all(was is now or _placeless(was) == _placeless(now) for was, now in pairs)


def _placeless(resource: ResourceDocument) -> dict[str, object]:
    """A line moving in a manifest is no reason to run every collector."""
    return {key: value for key, value in resource.items() if key not in ("file", "line")}


def _secrets_in(resources: list[ResourceDocument], secrets: Collection[str]) -> list[str]:
    """They count in the digest, since a value that has become secret must be hidden in each collector's catalog."""
    text = "".join(_texts(resources)) if secrets else ""
    return sorted(secret for secret in secrets if secret.strip() in text)


def _texts(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        for entry in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(entry)
    else:
        yield str(value)


def read_exports(connection: Connection, cipher: ColumnCipher, kind: str) -> list[CollectedResource]:
    """Each resource has its node's `certname`, and `secrets` where that node's exports hold decrypted text."""
    resources: list[CollectedResource] = []
    for row in connection.execute(select(exports).where(exports.c.type == kind).order_by(exports.c.node)):
        content = cipher.open(row.sealed, f"exports of {row.node}")
        resources += _marked(row.node, content["resources"], content["secrets"])
    return resources


def exports_of(connection: Connection, cipher: ColumnCipher, node: str) -> CatalogContent:
    """What a node has published, with the secrets that it holds."""
    rows = connection.scalars(select(exports.c.sealed).where(exports.c.node == node).order_by(exports.c.type))
    opened = [cipher.open(sealed, f"exports of {node}") for sealed in rows]
    secrets = sorted({secret for each in opened for secret in each["secrets"]})
    return CatalogContent(exports=[resource for each in opened for resource in each["resources"]], secrets=secrets)


def as_collected(node: str, resources: list[ResourceDocument], secrets: Collection[str]) -> list[CollectedResource]:
    """Exports of one type that are not published, as `read_exports` would give them if they were."""
    return _marked(node, resources, _secrets_in(resources, secrets))


def _marked(node: str, resources: list[ResourceDocument], secrets: list[str]) -> list[CollectedResource]:
    marks = {"certname": node, **({"secrets": secrets} if secrets else {})}
    return [cast(CollectedResource, {**resource, **marks}) for resource in resources]


def exported_secrets(connection: Connection, cipher: ColumnCipher, kind: str) -> list[str]:
    rows = connection.execute(select(exports).where(exports.c.type == kind, exports.c.has_secrets))
    return [secret for row in rows for secret in cipher.open(row.sealed, f"exports of {row.node}")["secrets"]]


def note_collector(connection: Connection, node: str, kinds: Collection[str], state_number: int, *, anew: bool) -> None:
    """Records the types that a node collects and the keys of its queries, and the fleet state under which it last did.

    Unless it compiled `anew`, it keeps the keys that it has: its stored queries have their secrets blanked out.
    """
    mine, numbers = collectors.c.node == node, {"state_number": state_number, "collected": state_number}
    others = mine & collectors.c.type.not_in(kinds)
    connection.execute(delete(collectors).where(others) if anew else update(collectors).where(others).values(numbers))
    upsert(connection, collectors, [{"node": node, "type": kind, **numbers} for kind in sorted(kinds)])


def has_readers(connection: Connection) -> bool:
    """Whether any node collects exports, or asks queries."""
    return connection.scalar(select(collectors.c.node).limit(1)) is not None


def take_outdated_collectors(connection: Connection, quiet_since: float) -> list[str]:
    """The nodes that lack a change to exports or to an answer, each given once for it. A type still changing waits."""
    outdated: set[str] = set()
    for row in connection.execute(select(export_types).where(export_types.c.at <= quiet_since, _IS_LACKED)).all():
        behind = update(collectors).where(collectors.c.type == row.type, collectors.c.state_number < row.state_number)
        outdated.update(connection.scalars(behind.values(state_number=row.state_number).returning(collectors.c.node)))
    return sorted(outdated)


def has_outdated_collectors(connection: Connection) -> bool:
    behind = select(collectors.c.node).join(export_types, export_types.c.type == collectors.c.type)
    behind = behind.where(collectors.c.state_number < export_types.c.state_number)
    return connection.scalar(behind.limit(1)) is not None
