"""Gets a node's catalog from the pool, and adapts it for Puppet's agent."""

from dataclasses import dataclass
from typing import Any

from muster_gateway.callers import Node
from muster_gateway.catalogs.cache import CatalogCache
from muster_gateway.catalogs.diffs import hide_mounted_diffs
from muster_gateway.catalogs.inlining import file_resources, inlined
from muster_gateway.catalogs.stamp import Stamp
from muster_gateway.errors import error_of
from muster_gateway.files.blobs import Blobs
from muster_gateway.files.mounts import MountsCache
from muster_model.catalog import CatalogContent, CatalogDocument
from muster_proto.amqp.rpc import RpcClient
from muster_proto.amqp.topology import SCHEDULED
from muster_proto.errors import Unavailable
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import Catalog, CatalogAnswer, CatalogRequest
from muster_proto.wire.packing import unpack


@dataclass(frozen=True)
class CatalogSource:
    """Asks the pool for catalogs on behalf of Puppet's agents, with the receipts that it keeps for them."""

    rpc: RpcClient
    seconds: float
    state: FleetStateCache
    cache: CatalogCache
    mounts_cache: MountsCache
    blobs: Blobs

    def obtain(self, node: Node, request: CatalogRequest, *, static: bool) -> dict[str, Any]:
        held = self.cache.get(node.name)
        request.node_certificate = node.certificate
        request.state_number = self.state.fleet.state.number
        if held is not None:
            request.receipt.CopyFrom(held.receipt)
        answer = self.rpc.call(request, SCHEDULED, CatalogAnswer, self.seconds)
        if answer.HasField("failure"):
            raise error_of(answer.failure)
        if answer.WhichOneof("outcome") is None:
            # The agent moves to the environment that this names, syncs its plugins, and asks again.
            return {"name": node.name, "environment": answer.environment, "version": 0, "resources": [], "edges": []}
        catalog = _confirmed(answer, held)
        self.cache.keep(node.name, catalog)
        document: CatalogDocument = unpack(catalog.document)["catalog"]
        hide_mounted_diffs(document["resources"])
        if answer.state.frozen:
            # A refusal would not do: the agent would enforce the catalog that it has.
            for resource in document["resources"]:
                resource.setdefault("parameters", {})["noop"] = True
        stamp = Stamp(catalog.digest, catalog.cached, answer.state.frozen)
        served = {
            **document,
            "version": answer.version[:12],
            "code_id": answer.version,
            "catalog_uuid": stamp.to_uuid(),
        }
        if static and (files := file_resources(document)):
            served |= inlined(files, self.mounts_cache.mounts(answer.environment, answer.version), self.blobs)
        return served

    def last_served(self, node: str) -> CatalogContent:
        held = self.cache.get(node)
        if held is None:
            return CatalogContent()
        document = unpack(held.document)
        return CatalogContent(document["catalog"], secrets=document["secrets"])


def _confirmed(answer: CatalogAnswer, held: Catalog | None) -> Catalog:
    if answer.HasField("catalog"):
        answer.catalog.grants.clear()
        return answer.catalog
    if held is None or held.digest != answer.unchanged.digest:
        raise Unavailable("The worker confirmed a catalog that this gateway doesn't hold")
    held.receipt.claim = answer.unchanged.claim
    held.cached = True
    return held
