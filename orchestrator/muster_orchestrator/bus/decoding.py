"""Turns reports and compile records into the store's terms, checking all that a node could have made up."""

import math
import re
import time
from typing import Annotated, Any, Final, Literal, NotRequired, TypeVar

from pydantic import ConfigDict, FailFast, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from muster_model.catalog import CatalogContent
from muster_orchestrator.catalogs.records import Compile, Reads
from muster_orchestrator.inventory.reports import Run
from muster_proto import messages
from muster_proto.errors import Refused
from muster_proto.wire.packing import unpack, unpack_facts, unpack_report

DETAILS_FORMAT: Final = 1
_WORD: Final = re.compile(r"[\w.:-]{0,100}", re.ASCII)
_OPEN: Final = ConfigDict(extra="allow")
T = TypeVar("T")
# An error for each entry of a long list would take many times the list's own memory.
_List = Annotated[list[T], FailFast()]


@with_config(_OPEN)
class _Event(TypedDict):
    property: str


@with_config(_OPEN)
class _Resource(TypedDict):
    ref: str
    status: Literal["unchanged", "changed", "pending", "failed", "skipped"]
    cause: NotRequired[Literal["drift", "intended", "flapping"] | None]
    events: NotRequired[_List[_Event]]


@with_config(_OPEN)
class _Log(TypedDict):
    level: str
    message: str


class _Details(TypedDict, total=False):
    version: Literal[1]
    seconds: Annotated[float, Field(ge=0, le=1e8)]
    error: str | None
    counts: Annotated[dict[str, Annotated[int, Field(ge=0, le=10**8)]], Field(fail_fast=True)]
    resources: _List[_Resource]
    flapping: _List[str]
    logs: _List[_Log]
    timings: Annotated[dict[str, Annotated[float, Field(ge=0, le=1e8)]], Field(fail_fast=True)]


class _GatewayDetails(_Details, total=False):
    secrets: _List[str]


_DETAILS: Final = TypeAdapter(_Details)
_GATEWAY_DETAILS: Final = TypeAdapter(_GatewayDetails)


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
    form = _GATEWAY_DETAILS if through_gateway else _DETAILS
    told = unpack_report(report.details) if report.details else {}
    if isinstance(version := told.get("version"), int) and version > DETAILS_FORMAT:
        raise Refused(f"The report has format {version}, from a newer muster")
    try:
        details = form.validate_python(told)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise Refused(f"The report is malformed at {str(first['loc'])[:200]}: {first['msg']}") from None
    return Run(
        node=node,
        run=report.run_id,
        at=report.finished,
        environment=report.environment,
        version=report.version,
        catalog=_enumerated(messages.Report.Source, report.source),
        body={**details, "noop": report.noop, "frozen": report.frozen},
        status=_enumerated(messages.Report.Status, report.status),
        error=report.error or None,
        jobs=tuple(report.job_ids),
        preview=report.preview,
        release=report.release,
    )


def content_of(compilation: messages.Compilation) -> tuple[CatalogContent, Reads]:
    document, reads = unpack(compilation.document), unpack(compilation.reads)
    exports = unpack(compilation.exports) if compilation.exports else []
    secrets = unpack(compilation.secrets) if compilation.secrets else []
    content = CatalogContent(document["catalog"], exports, secrets, document.get("sources", {}))
    return content, Reads(reads["facts"], reads["files"], reads["exports"], reads["queries"], reads["uncacheable"])


def compile_of(record: messages.CompileRecord) -> Compile:
    content, reads = content_of(record.compilation) if record.HasField("compilation") else (None, None)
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
    )
