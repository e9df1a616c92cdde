"""Receipts: a worker's proof of what a catalog read, which the node keeps and any worker can check.

The claim is small, and enough to check against the version that it was made or renewed for. The list of file reads is
opened only after a deploy. A claim's probes are left to a compile process, once all else in it holds.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Final

import orjson
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import muster_language
import muster_model
from muster_language import MISSING, fact_at
from muster_model.reads import CodeChange
from muster_proto.errors import FleetError, Refused
from muster_proto.messages import Receipt, ReceiptClaim
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import pack, unpack
from muster_proto.wire.sealing import decrypt, derive, encrypt
from muster_worker.compiling.records import CompileInput, CompileResult
from muster_worker.fleet.inventory import Inventory

FORMAT: Final = 1
FORMAT_WITH_PROBES: Final = 2
"""Its own number, so that a worker that knows no probes refuses it."""
MARK_SIZE: Final = 4
REASONS_LIMIT: Final = 20
CONTEXT_CHANGES: Final = {
    "compiler": "muster was upgraded",
    "settings": "a setting changed, or the cache was cleared",
    "certificate": "the node has a new certificate",
    "classification": "what its groups or its classifier give it changed",
}


def compiler_digest() -> bytes:
    """Of the language's source, since a patched install can differ from another of the same release."""
    digest = hashlib.sha256()
    for package in (muster_language, muster_model):
        for path in sorted(path for path in Path(package.__path__[0]).rglob("*") if path.suffix in (".py", ".rb")):
            digest.update(path.read_bytes())
    return digest.digest()[:16]


class Receipts:
    """Issues, checks and renews receipts under the pool's key, and explains why one no longer holds."""

    def __init__(self, pool_secret: bytes, inventory: Inventory, change: Callable[[str, str], CodeChange]) -> None:
        self.use(pool_secret)
        self._compiler = compiler_digest()
        self._inventory = inventory
        self._change = change
        # The nodes of a role read the same facts.
        self._names = lru_cache(256)(orjson.loads)
        self._settings_digest = lru_cache(64)(lambda settings, epoch: self._digest([repr(settings), epoch]))

    def use(self, pool_secret: bytes) -> None:
        """Under another secret, no earlier receipt holds."""
        self._cipher = AESGCM(derive(pool_secret, "receipt"))
        self._key = derive(pool_secret, "receipt digests")

    def issue(self, wanted: CompileInput, result: CompileResult) -> Receipt:
        facts, hashes, files = sorted(result.reads.facts), sorted(result.reads.fact_hashes), list(result.reads.files)
        marks = b"".join(map(self._mark, _fact_answers(wanted.facts, facts, hashes)))
        sealed_reads = encrypt(self._cipher, pack({"files": files, "marks": marks.hex()}), b"reads")
        inventory = [(*question, digest) for question, digest in result.inventory.items()]
        claim = ReceiptClaim(
            format=FORMAT_WITH_PROBES if result.probes else FORMAT,
            node=wanted.node.name,
            environment=wanted.settings.environment,
            catalog_digest=result.compilation.digest,
            context=self._context(wanted),
            names=orjson.dumps([facts, hashes, inventory]),
            facts_digest=self._digest(_fact_answers(wanted.facts, facts, hashes)),
            files_digest=self._files_digest(wanted, files),
            reads_digest=hashlib.sha256(sealed_reads).digest(),
            reads_root=("root", ".") in result.reads.files,
            probes=result.probes,
        )
        return Receipt(claim=self.renew(wanted, claim), reads=sealed_reads)

    def renew(self, wanted: CompileInput, claim: ReceiptClaim) -> bytes:
        """Seals a claim that holds, for the order's version."""
        claim.version = wanted.snapshot.version
        return encrypt(self._cipher, claim.SerializeToString(), b"claim")

    def inventory_holds(self, wanted: CompileInput, claim: ReceiptClaim) -> bool:
        """It may wait for the orchestrator."""
        return not any(self._inventory_changes(wanted, self._names(claim.names)[2]))

    def holds_without_waiting(self, wanted: CompileInput, claim: ReceiptClaim) -> bool:
        """Whether the rest of a checked claim holds. False where only the orchestrator or a probe could tell."""
        for kind, text, digest in self._names(claim.names)[2]:
            rows = self._inventory.held((kind, text), wanted.view)
            if rows is None or rows.digest != digest:
                return False
        return not claim.probes

    def check(self, wanted: CompileInput, receipt: Receipt) -> ReceiptClaim | None:
        """The receipt's claim, if all that it read, but for the inventory and its probes, has the same answer now."""
        claim = self._open(wanted, receipt) if receipt.claim else None
        if claim is None:
            return None
        if claim.environment != wanted.settings.environment or dict(claim.context) != self._context(wanted):
            return None
        facts, hashes, _ = self._names(claim.names)
        if claim.facts_digest != self._digest(_fact_answers(wanted.facts, facts, hashes)):
            return None
        if claim.version != wanted.snapshot.version or claim.reads_root:
            reads = self._reads(claim, receipt)
            if reads is None or claim.files_digest != self._files_digest(wanted, reads["files"]):
                return None
        return claim

    def explain(self, wanted: CompileInput, receipt: Receipt) -> list[str]:
        """Why it does not hold, probes aside."""
        if not receipt.claim:
            return ["the node had no receipt"]
        claim = self._open(wanted, receipt)
        reads = claim and self._reads(claim, receipt)
        if claim is None or not reads:
            return ["the node's receipt was not one that this pool gave it"]
        if claim.environment != wanted.settings.environment:
            return [f"the node's last catalog was for the environment {claim.environment}"]
        facts, hashes, inventory = self._names(claim.names)
        reasons = [
            CONTEXT_CHANGES[name] for name, digest in self._context(wanted).items() if claim.context.get(name) != digest
        ]
        marks = bytes.fromhex(reads["marks"])
        for place, answer in enumerate(_fact_answers(wanted.facts, facts, hashes)):
            if not marks.startswith(self._mark(answer), place * MARK_SIZE):
                path = facts[place] if place < len(facts) else hashes[place - len(facts)]
                reasons.append(
                    f"the fact {'.'.join(path)} changed" if path else "a fact changed, and it reads them all"
                )
        if claim.files_digest != self._files_digest(wanted, reads["files"]):
            reasons += self._file_changes(claim.version, wanted.snapshot.version, reads["files"])
        reasons += self._inventory_changes(wanted, inventory)
        reasons = list(dict.fromkeys(reasons))
        if len(reasons) > REASONS_LIMIT:
            return [*reasons[:REASONS_LIMIT], f"and {len(reasons) - REASONS_LIMIT} more changes"]
        return reasons

    def _open(self, wanted: CompileInput, receipt: Receipt) -> ReceiptClaim | None:
        try:
            claim = parse(ReceiptClaim, decrypt(self._cipher, receipt.claim, b"claim"))
        except Refused:
            return None
        return claim if claim.format in (FORMAT, FORMAT_WITH_PROBES) and claim.node == wanted.node.name else None

    def _reads(self, claim: ReceiptClaim, receipt: Receipt) -> dict[str, Any] | None:
        if hashlib.sha256(receipt.reads).digest() != claim.reads_digest:
            return None
        try:
            return dict(unpack(decrypt(self._cipher, receipt.reads, b"reads")))
        except Refused:
            # It was being issued while the secret changed.
            return None

    def _context(self, wanted: CompileInput) -> dict[str, bytes]:
        return {
            "compiler": self._compiler,
            "settings": self._settings_digest(wanted.settings, wanted.cache_epoch),
            "certificate": self._digest([wanted.node.serial, wanted.node.extensions]),
            "classification": self._digest(orjson.Fragment(wanted.classification.document)),
        }

    def _files_digest(self, wanted: CompileInput, files: list[Any]) -> bytes:
        return self._digest(list(map(wanted.snapshot.replay, map(tuple, files))))

    def _digest(self, value: Any) -> bytes:
        return hashlib.blake2b(orjson.dumps(value), key=self._key, digest_size=20).digest()

    def _mark(self, answer: Any) -> bytes:
        """Short, since it only explains a miss and never decides a hit."""
        return hashlib.blake2s(orjson.dumps(answer), key=self._key, digest_size=MARK_SIZE).digest()

    def _inventory_changes(self, wanted: CompileInput, inventory: list[list[str]]) -> Iterable[str]:
        for kind, text, digest in inventory:
            subject = f"the exported {text} resources" if kind == "exported" else "the answer to a puppetdb_query"
            try:
                if self._inventory.rows((kind, text), wanted.view).digest != digest:
                    yield f"{subject} changed"
            except FleetError:
                yield f"{subject} could not be checked"

    def _file_changes(self, old_version: str, new_version: str, files: list[Any]) -> list[str]:
        try:
            change = self._change(old_version, new_version)
        except FleetError:
            return ["the code changed"]
        reasons = []
        for kind, path in sorted(filter(change.alters, map(tuple, files))):
            if kind == "file":
                reasons.append(f"the file {path} {_fate(path, change)}")
            elif kind == "holders":
                reasons.append(f"a file like {path} was added or removed")
            elif kind != "root":
                reasons.append(f"the folder {path} changed")
        return reasons or ["the catalog depends on where the code lies on a worker's disk"]


def _fate(path: str, change: CodeChange) -> str:
    if path not in change.old.files:
        return "was added"
    return "changed" if path in change.new.files else "was removed"


def _fact_answers(facts: Mapping[str, Any], whole: list[Any], hashes: list[Any]) -> list[Any]:
    """A value in a list, an empty list for an absent fact, and for the others whether each is a hash."""
    return [
        *[() if (value := fact_at(facts, path)) is MISSING else (value,) for path in whole],
        *[type(fact_at(facts, path)) is dict for path in hashes],
    ]
