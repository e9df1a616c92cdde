"""Finds a node's catalog the cheapest way: by its receipt, in memory, or by compiling."""

from collections.abc import Callable
from dataclasses import dataclass, field

from muster_proto.messages import Compilation, CompileRecord, Receipt
from muster_proto.waiting import before_waiting
from muster_worker.cache.memory import CatalogMemory, Stored
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.order import Order, Product


@dataclass(frozen=True, slots=True)
class Found:
    result: CompileRecord.Result
    digest: str
    receipt: Receipt | None
    """None when the catalog is uncacheable. Only its claim, when the node's receipt still holds."""
    compilation: Compilation | None = None
    blobs: list[str] = field(default_factory=list)
    why: list[str] = field(default_factory=list)
    seconds: float = 0


def find_catalog(
    order: Order, receipt: Receipt, receipts: Receipts, memory: CatalogMemory, compile: Callable[[Order], Product]
) -> Found:
    if claim := receipts.check(order, receipt):
        return Found(CompileRecord.UNCHANGED, claim.catalog_digest, Receipt(claim=receipts.renew(order, claim)))
    before_waiting()
    why = receipts.explain(order, receipt)
    for stored in memory.candidates(order.node.name):
        if claim := receipts.check(order, stored.receipt):
            renewed = Receipt(claim=receipts.renew(order, claim), reads=stored.receipt.reads)
            return Found(CompileRecord.CACHED, claim.catalog_digest, renewed, stored.compilation, stored.blobs, why)
    product = compile(order)
    compilation, issued = product.compilation, None
    if product.uncacheable:
        why = [f"uncacheable: {reason}" for reason in product.uncacheable]
    else:
        issued = receipts.issue(order, product)
        memory.add(order.node.name, Stored(issued, compilation, product.blobs))
    return Found(CompileRecord.COMPILED, compilation.digest, issued, compilation, product.blobs, why, product.seconds)
