"""Turns reports and compile records into the store's terms, checking all that a node could have made up."""

import math
import re
import time
from typing import Any, Final

import msgspec

from muster_model.bundles import BundledCatalog, Bundler, Outline, digest_of
from muster_model.catalog import CatalogContent, ResourceDocument
from muster_model.groups.classification import Origins
from muster_model.item_pool import ItemPool
from muster_model.reads import ReadSet
from muster_model.redaction import SecretForms, Secrets
from muster_model.report import FORMAT, RunReport
from muster_orchestrator.catalogs.records import Compile
from muster_orchestrator.inventory.standing import Run
from muster_proto import messages
from muster_proto.errors import Refused
from muster_proto.wire.packing import expand, unpack, unpack_facts, unpack_report

_WORD: Final = re.compile(r"[\w.:-]{0,100}", re.ASCII)
_SKIPPED_BY_TAGS: Final = ("it has a tag that is skipped", "it has none of the tags asked for")


def _enumerated(names: Any, number: int) -> str:
    try:
        return str(names.Name(number)).lower()
    except ValueError:
        raise Refused("The message is from a newer muster") from None


def run_of(node: str, report: messages.Report, *, through_gateway: bool = False) -> Run:
    words = (report.run_id, report.environment, report.version, *report.job_ids)
    if not report.run_id or len(words) > 1000 or not all(map(_WORD.fullmatch, words)):
        raise Refused("The report's ids, environment or version are malformed")
    if not math.isfinite(report.finished) or report.finished < 0:
        raise Refused("The report's time is malformed")
    told = unpack_report(report.details) if report.details else {}
    version = told.get("version")
    if isinstance(version, int) and version > FORMAT:
        raise Refused(f"The report has format {version}, from a newer muster")
    try:
        details = msgspec.convert(told | {"noop": report.noop}, RunReport)
        secrets = msgspec.convert(told.get("secrets", ()), tuple[str, ...]) if through_gateway else ()
    except msgspec.ValidationError as error:
        # Its own words may quote the value.
        raise Refused(f"The report is malformed at {str(error).rpartition(' - at ')[2][:200]}") from None
    return Run(
        node=node,
        run=report.run_id,
        at=report.finished,
        environment=report.environment,
        version=report.version,
        catalog=_enumerated(messages.Report.Source, report.source),
        report=details,
        status=_enumerated(messages.Report.Status, report.status),
        error=report.error or None,
        jobs=tuple(report.job_ids),
        preview=report.preview,
        other_environment=report.other_environment,
        release=report.release,
        frozen=report.frozen,
        secrets=secrets,
        partial=not through_gateway and _is_partial(report, details),
        digest=report.catalog_digest if _WORD.fullmatch(report.catalog_digest) else "",
    )


def _is_partial(report: messages.Report, details: RunReport) -> bool:
    """An agent of the first release doesn't say, so it is told from the marks that such runs leave."""
    if report.HasField("partial"):
        return report.partial
    is_repair = not report.job_ids and report.started == report.finished and bool(details.resources)
    reasons = {outcome.message for outcome in details.resources if outcome.status == "skipped"}
    left_out = details.counts.skipped > 0 and not reasons
    return is_repair or (bool(report.job_ids) and (left_out or not reasons.isdisjoint(_SKIPPED_BY_TAGS)))


def _exports_and_secrets(compilation: messages.Compilation) -> tuple[list[ResourceDocument], list[str]]:
    exports = unpack(compilation.exports) if compilation.exports else []
    return exports, unpack(compilation.secrets) if compilation.secrets else []


def content_of(compilation: messages.Compilation, pool: ItemPool) -> tuple[CatalogContent, ReadSet]:
    try:
        catalog, sources = pool.document(expand(compilation.document))
    except ValueError:
        raise Refused("The catalog is malformed") from None
    exports, secrets = _exports_and_secrets(compilation)
    return CatalogContent(catalog, exports, secrets, sources), ReadSet.from_json(unpack(compilation.reads))


def _catalog_of(record: messages.CompileRecord, bundler: Bundler) -> BundledCatalog:
    """A record that carries its whole catalog is bundled here."""
    compilation = record.compilation
    try:
        if record.HasField("bundled"):
            outline = msgspec.json.decode(expand(record.bundled.outline), type=Outline)
            hidden = msgspec.json.decode(expand(record.bundled.hidden), type=SecretForms)
            bodies = {digest_of(body): body for body in map(expand, record.bundled.bundles)}
            return BundledCatalog(outline, bodies, Secrets.from_forms(hidden))
        return bundler.bundle_json(record.node, expand(compilation.document), *_exports_and_secrets(compilation))
    except msgspec.DecodeError:
        raise Refused("The record's catalog is malformed") from None


def origins_of(encoded: bytes) -> Origins | None:
    return msgspec.json.decode(encoded, type=Origins) if encoded else None


def compile_of(record: messages.CompileRecord, bundler: Bundler) -> Compile:
    content, reads = None, None
    if record.HasField("compilation"):
        content, reads = _catalog_of(record, bundler), ReadSet.from_json(unpack(record.compilation.reads))
    return Compile(
        node=record.node,
        # A worker's clock may be wrong, and a time in the future would hide the node's later records.
        at=min(record.requested, time.time()),
        environment=record.environment,
        version=record.version,
        digest=record.catalog_digest or record.compilation.digest,
        facts=unpack_facts(record.facts) if record.facts else None,
        content=content,
        reads=reads,
        why="\n".join(record.why),
        error=record.error if record.result == messages.CompileRecord.FAILED else None,
        preview=record.preview,
        state_number=record.state_number,
        classification=record.classification if record.HasField("classification") else None,
        groups=record.groups,
        origins=origins_of(record.origins),
    )
