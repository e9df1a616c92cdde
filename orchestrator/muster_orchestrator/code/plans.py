"""Stores what a survey finds as a plan, for people to read."""

from muster_model.groups import NODE_GROUPS
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.code.impact import assess
from muster_orchestrator.code.previews import WorkerPreviewer
from muster_orchestrator.code.survey import Finding, Survey
from muster_orchestrator.code.versions import require_version
from muster_orchestrator.context import AppContext
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.groups import live_version
from muster_orchestrator.store.plans import Comparison, add_comparison, add_plan, queue_plan, set_plan_totals
from muster_orchestrator.store.rows import PlanRow
from muster_orchestrator.trust import audit
from muster_proto.errors import NotFound


def create_plan(
    context: AppContext,
    environment: str,
    version: str,
    target: str,
    source: str,
    actor: str,
    names: list[str] | None = None,
) -> PlanRow:
    """Stores a plan, with the task of making it. Its totals are an estimate until it is made.

    `names` are the target's nodes, where the caller has found them.
    """
    with context.database.read() as connection:
        require_version(connection, context.snapshots, environment, version)
        baseline = live_version(connection) if environment == NODE_GROUPS else deployed_version(connection, environment)
        if baseline is None:
            raise NotFound(f"Nothing has been deployed to {environment}, so there is nothing to compare with")
        chosen = set(names or require_nodes(connection, target, context.stale_before(), context.cipher))
        impacts = assess(connection, context.cipher, context.snapshots, environment, version)
    impacts = [impact for impact in impacts if impact.node in chosen]
    own = [impact for impact in impacts if impact.is_own]
    if not own and not any(impact.subjects or impact.may_be_reclassified for impact in impacts):
        raise NotFound(f"No node of {environment} matches {target[:200]!r}")
    untouched = sum(impact.holds and not impact.doubts for impact in own)
    with context.database.write() as connection:
        plan = add_plan(
            connection,
            environment,
            version,
            baseline,
            source=source,
            actor=actor,
            total=len(own) - untouched,
            untouched=untouched,
        )
        queue_plan(connection, plan["id"], sorted(chosen))
        audit.record(connection, actor, "plan", environment, plan=plan["id"], version=version)
    return plan


def make_plan(context: AppContext, sender: Sender, plan: PlanRow, names: list[str]) -> None:
    """Each finding is stored as it comes, which shows the plan's progress, and again if a later round alters it."""
    chosen, stored = set(names), dict[str, str]()

    def store(finding: Finding) -> None:
        name, comparison = finding.impact.node, _comparison(finding)
        digest = context.cipher.digest(comparison)
        is_of_interest = finding.impact.is_own or finding.is_touched or name in stored
        if name in chosen and is_of_interest and stored.get(name) != digest:
            with context.database.write() as connection:
                add_comparison(connection, context.cipher, plan["id"], name, comparison, differs=finding.differs)
            stored[name] = digest

    survey = Survey(context, WorkerPreviewer(context, sender), plan["environment"], plan["version"])
    for finding in survey.run(chosen, store):
        store(finding)
    untouched = chosen.intersection(survey.own_nodes()).difference(stored)
    with context.database.write() as connection:
        set_plan_totals(connection, plan["id"], total=len(stored), untouched=len(untouched))


def _comparison(finding: Finding) -> Comparison:
    notes = [*finding.doubts, *finding.notes]
    if finding.already_fails:
        notes.insert(0, f"It already fails: {finding.error}")
    return Comparison(
        changes=finding.changes,
        error=None if finding.already_fails else finding.error,
        note=". ".join(notes) or None,
        compiled=finding.compiled,
        notes=notes,
        touched=finding.is_touched,
        own_words=finding.own_words,
    )
