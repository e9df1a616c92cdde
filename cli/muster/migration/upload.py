"""Sends what PuppetDB knows to the orchestrator, in batches that its API takes."""

from collections.abc import Iterable, Iterator
from typing import Final

import orjson

from muster.errors import CommandError
from muster.offline.saved import Record
from muster.operator.client import Client
from muster_model.puppetdb.saved import SavedNode
from muster_proto.pki.identity import NAME

BATCH_BYTES: Final = 2**20
NODE_BYTES: Final = 4 * 2**20


def upload(client: Client, nodes: dict[str, SavedNode]) -> Record:
    """Collecting is allowed only once every batch is in, so an import that stops halfway can be run again."""
    batches = list(_batches(nodes.values()))
    passed_over = []
    for batch in batches:
        passed_over += client.post("/migration/nodes", {"nodes": batch})["passed_over"]
    taken = [nodes[name] for name in nodes.keys() - set(passed_over)]
    return {
        "nodes": len(taken),
        "exports": sum(len(node.exports) for node in taken),
        "passed_over": passed_over,
        **client.post("/migration/complete", {"nodes": list(nodes)}),
    }


def _batches(nodes: Iterable[SavedNode]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    room = BATCH_BYTES
    for node in nodes:
        if not NAME.fullmatch(node.name):
            raise CommandError(
                f"{node.name[:200]!r} is not a name that a node can have in muster. Leave it out of the query."
            )
        unique = {(export["type"], export["title"]): export for export in node.exports}
        node.exports = [unique[key] for key in sorted(unique)]
        size = len(orjson.dumps(node))
        if size > NODE_BYTES:
            raise CommandError(f"The facts and exports of {node.name} take more than the limit of {NODE_BYTES:,} bytes")
        if batch and size > room:
            yield batch
            batch = []
            room = BATCH_BYTES
        batch.append(vars(node))
        room -= size
    if batch:
        yield batch
