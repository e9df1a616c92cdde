"""What a run's report changes in how its node stands. A node's status says what is on it, not what it last said.

Only a full run of the node's own catalog speaks for the whole node. A run of some tags, a repair and a run of another
environment may add a failure, but clear none. Neither does a noop that leaves work undone.
"""

from dataclasses import dataclass, field
from typing import Final

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.report import Outcome, RunReport
from muster_model.states import NodeStatus
from muster_orchestrator.store.database import storable
from muster_orchestrator.store.rows import NodeRow

_FAILED_REFRESH: Final = ("refresh: ", "Failed to call refresh")
"""How muster's agent and Puppet's begin the message."""
_MOST_UNREFRESHED: Final = 100


@dataclass(frozen=True)
class Run:
    """A finished run, as its node tells of it."""

    node: str
    run: str
    at: float
    environment: str
    version: str
    catalog: str
    """How the catalog came: compiled, cached, last_good, or none."""
    report: RunReport
    status: str
    """Unchanged, changed, failed, or skipped by a disabled agent."""
    error: str | None = None
    jobs: tuple[str, ...] = ()
    preview: bool = False
    """Its catalog did not become the node's own: it was a noop, or of another environment."""
    release: str = ""
    frozen: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)
    """Text that the report of Puppet's agent may still show."""
    partial: bool = False
    """It was to apply only some of its catalog."""
    digest: str = ""
    """Of its catalog."""
    other_environment: bool = False
    """Someone named its environment."""

    @property
    def may_be_elsewhere(self) -> bool:
        """An agent of the first release doesn't say so, but there only a job can ask for another environment."""
        return self.other_environment or bool(self.jobs)

    @property
    def failure(self) -> str | None:
        text = self.error or self.report.error
        return storable(text) if text else None

    @property
    def has_applied(self) -> bool:
        """False for a noop, and for a run that got no catalog or had to refuse it whole."""
        refused = self.status == "failed" and self.report.status is not None and not self.report.counts.total
        return self.catalog != "none" and self.status != "skipped" and not self.report.noop and not refused

    def is_elsewhere(self, node: NodeRow) -> bool:
        """Unless someone asked for another environment, even a noop shows the node's own."""
        asked = self.preview and self.may_be_elsewhere and (node["environment"] is not None or not self.report.noop)
        return asked and self.environment != (node["environment"] or DEFAULT_ENVIRONMENT)


def code_after(run: Run, node: NodeRow) -> dict[str, object]:
    """The changes to the columns that say which code is on the node."""
    if not run.has_applied:
        return {}
    state: dict[str, object] = {"unrefreshed": _unrefreshed(run, node)}
    if run.is_elsewhere(node):
        state |= {"branch": run.environment, "applied": "", "partial": run.partial}
    elif run.partial:
        state["partial"] = node["partial"] or not run.digest or run.digest != node["applied"]
    else:
        applied = "" if run.status == "failed" else run.digest or None
        state |= {"branch": None, "partial": False, "applied": applied}
    if run.version and not run.partial:
        state["version"] = run.version
    return state


def outcome_after(run: Run, node: NodeRow, report: int, *, failed_in_noop: bool) -> dict[str, object]:
    """The changes to the columns that say how the node fares. `failed_in_noop` is of the report that it shows now."""
    counts = run.report.counts
    is_whole = not run.partial and not run.is_elsewhere(node)
    leaves_work = run.report.noop and counts.pending > 0 and not failed_in_noop
    if node["status"] == NodeStatus.FAILED and run.status in ("unchanged", "changed") and (leaves_work or not is_whole):
        return {"pending": counts.pending} if is_whole else {}
    if run.report.noop and not is_whole and run.status == "unchanged":
        # As the node's last report, it would pass for a whole noop that found the node in line with its code.
        return {"pending": max(counts.pending, node["pending"]), "drift": max(counts.drift, node["drift"])}
    state: dict[str, object] = {
        "status": NodeStatus.DISABLED if run.status == "skipped" else NodeStatus(run.status),
        "error": run.failure,
        "changed": counts.changed,
        "drift": counts.drift,
        "flapping": counts.flapping,
        "pending": counts.pending,
        "report": report,
        "cached": run.catalog == "cached",
    }
    if not is_whole:
        state |= {"pending": max(counts.pending, node["pending"]), "flapping": max(counts.flapping, node["flapping"])}
    return state


def _unrefreshed(run: Run, node: NodeRow) -> list[str]:
    """No agent retries a refresh that failed, so the next run looks healthy although the refresh is still owed."""
    owed = set(node["unrefreshed"]).difference(each.ref for each in run.report.resources if each.refreshed)
    owed.update(storable(each.ref, 300) for each in run.report.resources if _failed_to_refresh(each))
    return sorted(owed)[:_MOST_UNREFRESHED]


def _failed_to_refresh(outcome: Outcome) -> bool:
    return outcome.status == "failed" and (outcome.message or "").startswith(_FAILED_REFRESH)
