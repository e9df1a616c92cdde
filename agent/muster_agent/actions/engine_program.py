"""The main program that applies a runbook's catalog, or reads the node's facts or resources for one."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import msgspec

from muster_agent import survey
from muster_agent.actions.with_plugins import EngineCall
from muster_agent.engine.context import RunContext
from muster_agent.engine.lock import run_lock
from muster_agent.engine.run import apply_catalog
from muster_agent.engine.step import explain
from muster_agent.errors import ResourceError, RunRefusedError
from muster_agent.facts.gather import gather_facts
from muster_agent.service.client import LazyClient
from muster_agent.service.filebucket import FleetBucket
from muster_agent.service.mounts import FleetMounts
from muster_language import PuppetError
from muster_model.actions import Apply, Result
from muster_model.reference import capitalized
from muster_model.report import RunReport


def apply(call: EngineCall, action: Apply, facts: dict[str, Any]) -> dict[str, Any]:
    """It waits for any run that is under way, for as long as the job's timeout allows."""
    client = LazyClient(call.orchestrators, Path(str(call.run.identity)))
    catalog: Any = action.catalog
    try:
        with run_lock(call.state_dir, math.inf):
            report = apply_catalog(
                catalog,
                call.run,
                facts,
                sources=action.sources,
                fetch=lambda digest: Path(call.folder, digest).read_bytes(),
                bucket=FleetBucket(client),
                mounts=FleetMounts(client),
                secrets=action.secrets,
            ).report()
    except RunRefusedError as error:
        return Result.failure("bolt/apply-error", f"Nothing was applied: {error}").value
    value = {"report": msgspec.to_builtins(report), "_output": _tally(report)}
    if report.error is None:
        return value
    causes = [f"{each.ref}: {each.message}" for each in report.resources if each.status == "failed"]
    message = "\n  ".join([f"Resources failed to apply for {call.run.node}", *(causes or [report.error])])
    return value | Result.failure("bolt/resource-failure", message).value


def _tally(report: RunReport) -> str:
    """In Bolt's form, which runbooks may parse."""
    counts = report.counts
    unchanged = counts.total - counts.changed - counts.failed - counts.skipped
    acted = f"changed: {counts.changed}, failed: {counts.failed}"
    return f"{acted}, unchanged: {unchanged} skipped: {counts.skipped}, noop: {counts.pending}"


def list_resources(call: EngineCall, wanted: tuple[str, ...], facts: dict[str, Any]) -> dict[str, Any]:
    """Each of `wanted` is a type, or a reference."""
    found = []
    try:
        with RunContext(call.run, facts) as context:
            for kind, _, title in (each.removesuffix("]").partition("[") for each in wanted):
                found += survey.present(context, kind.lower(), title or None, ())
    except (ResourceError, PuppetError, OSError) as error:
        return Result.failure("bolt/get-resources", explain(error)).value
    listed = [{"type": capitalized(each.type), "title": each.title, "parameters": survey.shown(each)} for each in found]
    return {"resources": listed}


def perform(call: EngineCall) -> dict[str, Any]:
    action, facts = call.action, gather_facts(call.facts).values
    if isinstance(action, Apply):
        return apply(call, action, facts)
    return facts if action.resources is None else list_resources(call, action.resources, facts)


def main() -> None:
    call = msgspec.json.decode(sys.stdin.buffer.read(), type=EngineCall, dec_hook=lambda _, text: Path(text))
    call.result_file.write_text(json.dumps(perform(call), default=str))


if __name__ == "__main__":
    main()
