"""Takes code from an uploaded snapshot to a stored deploy: the steps that need workers, and so no transaction."""

from collections.abc import Collection
from dataclasses import replace
from typing import Final

from muster_model.likeness import ChangedNode, group_changes
from muster_model.wording import counted, some_names
from muster_orchestrator.code.assignments import assign
from muster_orchestrator.code.deploys import Change, Reach, StartedDeploy, run_nodes
from muster_orchestrator.code.liveness import standing_of
from muster_orchestrator.code.previews import Previewer
from muster_orchestrator.code.survey import Finding, Survey
from muster_orchestrator.context import AppContext
from muster_orchestrator.jobs.parts import Assignment
from muster_orchestrator.jobs.proof import Part
from muster_orchestrator.store.deploys import live_deploy
from muster_proto.errors import Refused, Unavailable

LISTED_FAILURES: Final = 5


def surveyed(context: AppContext, previewer: Previewer, change: Change, *, check: bool = False) -> Change:
    """The change with the nodes that it touches, if it is to run them. `check` refuses any failed compile."""
    if change.run is None and not check:
        return change
    with context.database.read() as connection:
        live = live_deploy(connection, change.environment)
    findings = Survey(context, previewer, change.environment, change.version).run()
    if check:
        _refuse_failures(findings)
    return replace(change, reach=Reach(assign(findings), live["id"] if live else None))


def run_after_rollback(
    context: AppContext, previewer: Previewer, made: StartedDeploy, change: Change, withdrawn: Collection[str]
) -> StartedDeploy:
    """Starts the job of a rollback that is live. `withdrawn` are the nodes that had a rollout's code until then."""
    try:
        assignments = assign(Survey(context, previewer, change.environment, change.version).run())
    except Unavailable:
        withdrawn = made["touched"]
        assignments = {}
    assignments = dict.fromkeys(withdrawn, Assignment(Part())) | assignments
    with context.database.write() as connection:
        made["job"] = run_nodes(connection, made, change, assignments)
        return {**standing_of(connection, made), "touched": sorted(assignments)}


def _refuse_failures(findings: list[Finding]) -> None:
    failing = [
        ChangedNode(name=each.impact.node, changes=[], error=each.error, own_words=each.own_words)
        for each in findings
        if each.error is not None
    ]
    if not failing:
        return
    lines = [f"The code would fail to compile for {counted(len(failing), 'node')}, so nothing was deployed."]
    for group in group_changes(failing)[:LISTED_FAILURES]:
        lines += [f"{some_names(group.names)}:", *group.errors]
    raise Refused("\n".join(lines))
