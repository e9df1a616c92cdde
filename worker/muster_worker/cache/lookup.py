"""Finds a node's catalog the cheapest way: by its receipt, in memory, or by compiling."""

from dataclasses import dataclass, field
from functools import cache

from muster_proto.messages import Compilation, CompileRecord, Receipt, ReceiptClaim
from muster_worker.cache.memory import CachedCatalog, CatalogCache
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.process import CompileProcess
from muster_worker.compiling.records import CompileInput


@dataclass(frozen=True, slots=True)
class CacheResult:
    """A node's catalog or the word that it holds it already, and how that was found."""

    result: CompileRecord.Result
    digest: str
    receipt: Receipt | None
    """None when the catalog is uncacheable. Only its claim, when the node's receipt still holds."""
    compilation: Compilation | None = None
    blobs: list[str] = field(default_factory=list)
    why: list[str] = field(default_factory=list)
    seconds: float = 0


def unchanged(wanted: CompileInput, claim: ReceiptClaim, receipts: Receipts) -> CacheResult:
    """For a node whose own receipt holds."""
    return CacheResult(CompileRecord.UNCHANGED, claim.catalog_digest, Receipt(claim=receipts.renew(wanted, claim)))


def find_catalog(
    wanted: CompileInput,
    receipt: Receipt,
    claim: ReceiptClaim | None,
    receipts: Receipts,
    memory: CatalogCache,
    process: CompileProcess,
) -> CacheResult:
    """`claim` is what `Receipts.check` gave for the node's receipt."""

    @cache
    def changed_probe(probes: bytes) -> str | None:
        return process.changed_probe(wanted, probes) if probes else None

    if claim is None or not receipts.inventory_holds(wanted, claim):
        why = receipts.explain(wanted, receipt)
    elif changed := changed_probe(claim.probes):
        why = [f"{changed} changed"]
    else:
        return unchanged(wanted, claim, receipts)
    for stored in memory.candidates(wanted.node.name):
        claim = receipts.check(wanted, stored.receipt)
        if claim and receipts.inventory_holds(wanted, claim) and not changed_probe(claim.probes):
            renewed = Receipt(claim=receipts.renew(wanted, claim), reads=stored.receipt.reads)
            return CacheResult(
                CompileRecord.CACHED, claim.catalog_digest, renewed, stored.compilation, stored.blobs, why
            )
    result = process.compile(wanted)
    compilation, issued = result.compilation, None
    if result.reads.uncacheable:
        why = [f"uncacheable: {reason}" for reason in result.reads.uncacheable]
    else:
        issued = receipts.issue(wanted, result)
        memory.add(wanted.node.name, CachedCatalog(issued, compilation, result.blobs))
    return CacheResult(
        CompileRecord.COMPILED, compilation.digest, issued, compilation, result.blobs, why, result.seconds
    )
