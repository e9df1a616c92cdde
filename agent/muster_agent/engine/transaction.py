"""Gives each step its turn: observe, plan, perform, refresh, and tell the steps that follow."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from muster_agent.engine.catalog import settle_parameters
from muster_agent.engine.context import RunContext
from muster_agent.engine.events import describe
from muster_agent.engine.history import History
from muster_agent.engine.order import Order
from muster_agent.engine.result import ApplyResult
from muster_agent.engine.selection import Selection
from muster_agent.engine.step import Step, explain
from muster_agent.errors import ResourceError
from muster_agent.resource import Change, ResourceType
from muster_model.report import Cause, Event, Outcome

Kind = ResourceType[Any, Any]


class Plan(NamedTuple):
    state: Any
    changes: list[Change]
    done: bool = False
    """Whether a batch has already made the changes."""


class Transaction:
    def __init__(
        self,
        graph: list[Step],
        context: RunContext,
        history: History,
        report: ApplyResult,
        halt: Callable[[], str | None],
    ) -> None:
        """`halt` says why the run must end now, if it must."""
        self._context = context
        self._history = history
        self._report = report
        self._halt = halt
        self._order = Order(graph)
        self._selection = Selection(context, history)
        self._batched: dict[Step, Plan] = {}
        self._outcomes: list[Outcome] = []
        """Of the present turn: the resource's own, and those of what it expands into."""
        self._seen = {step.ref for step in graph}

    def run(self) -> None:
        report, timings = self._report, self._report.timings
        for step in self._order.turns(self._ready):
            if step.kind is None and step.problem is None:
                told = step.notified and ("pending" if self._context.settings.noop else step.notified)
                self._tell(step, step.blocker, None if not told or self._selection.exclusion(step) else told)
                continue
            started = time.perf_counter()
            self._outcomes = []
            self._turn(step)
            seconds = time.perf_counter() - started
            timings[step.resource.type] = timings.get(step.resource.type, 0.0) + seconds
            report.total += 1
            if self._outcomes:
                self._outcomes[0].seconds = round(seconds, 4)
                report.resources += self._outcomes
                statuses = {outcome.status for outcome in self._outcomes}
                told = "changed" if "changed" in statuses else "pending" if "pending" in statuses else None
                self._tell(step, step.ref if "failed" in statuses else step.blocker, told)
        if not (self._context.settings.noop or report.fault):
            self._history.forget_all_but(self._seen)

    @staticmethod
    def _tell(step: Step, blocker: str | None, news: str | None) -> None:
        if blocker or news:
            for follower, listens in step.followers.items():
                follower.blocker = follower.blocker or blocker
                if listens and news and follower.notified != "changed":
                    follower.notified = news

    def _ready(self, step: Step) -> bool:
        try:
            return step.kind is None or step.deferred or step.blocker is not None or step.kind.ready(step.spec)
        except Exception as error:
            step.problem = explain(error)
            return True

    def _speak_for(self, step: Step) -> None:
        context = self._context
        context.speaker = step.ref
        context.noop = context.settings.frozen or step.meta.get("noop", context.settings.noop)
        context.loglevel = step.meta.get("loglevel", "notice")

    def _outcome(self, step: Step) -> Outcome:
        if not self._outcomes or self._outcomes[-1].ref != step.ref:
            resource = step.resource
            self._outcomes.append(
                Outcome(
                    ref=step.ref,
                    type=resource.type,
                    file=resource.file,
                    line=resource.line,
                    path=step.path(),
                    status="unchanged",
                )
            )
        return self._outcomes[-1]

    def _skip(self, step: Step, reason: str, level: str) -> None:
        outcome = self._outcome(step)
        outcome.status, outcome.message = "skipped", reason
        self._context.log(level, f"skipped, as {reason}")

    def _fail(self, step: Step, message: str) -> None:
        outcome = self._outcome(step)
        outcome.status, outcome.message = "failed", outcome.message or self._context.safe(message)
        self._context.log("err", message)

    def _turn(self, step: Step) -> None:
        self._speak_for(step)
        if step not in self._batched and (halted := self._halt()):
            self._report.fault = halted
            return self._skip(step, halted, "debug")
        if reason := self._selection.exclusion(step):
            return self._skip(step, reason, "debug")
        if step.blocker:
            return self._skip(step, f"it depends on {step.blocker}, which failed", "warning")
        if step.kind is None or step.problem:
            return self._fail(step, str(step.problem))
        try:
            if step.deferred:
                settle_parameters(step, self._context)
                step.spec, step.deferred = step.kind.parse(step.resource), False
        except Exception as error:
            return self._fail(step, explain(error))
        return self._apply(step, step.kind)

    def _apply(self, step: Step, kind: Kind) -> None:
        context = self._context
        if "schedule" in step.meta and not context.settings.noop:
            self._history.check(step.ref, time.time())
        children, performed, asked = [], [], True
        try:
            children = list(kind.expand(step.spec))
            plan = self._plan_with_neighbours(step, kind)
            fingerprint = self._fingerprint(step, kind.fingerprint(step.spec, plan.state))
            asked = self._history.cause(step.ref, fingerprint, False) == "intended"
            performed = self._converge(step, kind, plan, fingerprint)
        except Exception as error:
            self._fail(step, explain(error))
        if step.notified and kind.refreshable:
            self._refresh(step, kind, performed)
        if children and not any(outcome.status == "failed" for outcome in self._outcomes):
            self._report.total += len(children)
            self._apply_children(step, [Step(child, child.ref, step.meta, step.tags) for child in children], asked)

    def _fingerprint(self, step: Step, extra: str) -> str:
        return self._history.fingerprint(f"{sorted(step.resource.parameters.items())!r}{extra}")

    def _apply_children(self, parent: Step, children: list[Step], asked: bool) -> None:
        """Only a child with a desired state of its own is remembered. The rest are as intended as their parent is."""
        failed: tuple[str, ...] = ()
        for step in children:
            step.container, step.resource.file, step.resource.line = parent.container, *_place(parent)
            self._speak_for(step)
            if halted := self._halt():
                self._report.fault = halted
                return
            if step.resource.title.startswith(failed):
                self._skip(step, "the folder that holds it failed", "debug")
                continue
            try:
                kind = self._context.type_named(step.resource.type)
                if kind is None:
                    raise ResourceError(f"no module on this node provides the type {step.resource.type}")
                step.spec = kind.parse(step.resource)
                plan = self._plan(step, kind)
                if extra := kind.fingerprint(step.spec, plan.state):
                    self._seen.add(step.ref)
                    self._converge(step, kind, plan, self._fingerprint(step, extra))
                elif plan.changes:
                    self._carry_out(step, kind, plan, "intended" if asked else "drift")
            except Exception as error:
                self._fail(step, explain(error))
            if self._outcomes and self._outcomes[-1].ref == step.ref and self._outcomes[-1].status == "failed":
                failed += (step.resource.title + "/",)

    @staticmethod
    def _plan(step: Step, kind: Kind) -> Plan:
        state = kind.observe(step.spec)
        return Plan(state, list(kind.plan(step.spec, state)))

    def _plan_with_neighbours(self, step: Step, kind: Kind) -> Plan:
        if step not in self._batched:
            plan = self._plan(step, kind)
            if len(plan.changes) != 1 or plan.changes[0].batch is None or self._context.noop:
                return plan
            batch = {step: plan} | self._neighbours(step, kind, plan.changes[0].batch)
            self._speak_for(step)
            if len(batch) == 1:
                return plan
            self._perform_batch(kind, batch)
        earlier = self._batched.pop(step)
        if earlier.done:
            return earlier
        # A batch that failed may have got this far, and the change must still be reported and passed on.
        plan = self._plan(step, kind)
        return plan if plan.changes else earlier._replace(done=True)

    def _neighbours(self, first: Step, kind: Kind, batch: object) -> dict[Step, Plan]:
        plans = {}
        for step in self._order.upcoming(first):
            if step.kind is not kind or step.deferred or step.problem or step.blocker or not self._ready(step):
                break
            self._speak_for(step)
            if self._context.noop or self._selection.exclusion(step):
                continue
            try:
                plan = self._plan(step, kind)
            except Exception:
                break
            if plan.changes:
                if len(plan.changes) > 1 or plan.changes[0].batch != batch:
                    break
                plans[step] = plan
        return plans

    def _perform_batch(self, kind: Kind, batch: dict[Step, Plan]) -> None:
        try:
            kind.perform_together([plan.changes[0] for plan in batch.values()])
            self._batched |= {step: plan._replace(done=True) for step, plan in batch.items()}
        except Exception as error:
            self._context.log("info", f"{len(batch)} resources failed together, so each goes alone: {explain(error)}")
            self._batched |= batch
        self._context.performed += 1

    def _converge(self, step: Step, kind: Kind, plan: Plan, fingerprint: str) -> list[Change]:
        history, checksum = self._history, kind.content_checksum(step.spec, plan.state)
        if not plan.changes:
            history.secret_places.note(step.resource)
            # A noop run may be a preview of other code, which must not make later drift look intended.
            if not self._context.settings.noop or step.ref not in history.records:
                history.settle(step.ref, fingerprint, checksum, changed=False)
            return []
        performed = self._carry_out(step, kind, plan, history.cause(step.ref, fingerprint, kind.repeats(step.spec)))
        if self._outcome(step).status == "changed":
            history.settle(step.ref, fingerprint, checksum, changed=True)
        return performed

    def _finds_edit(self, step: Step, plan: Plan) -> bool:
        found = (str(change.previous) for change in plan.changes if change.property == "content")
        return any(self._history.was_edited(step.ref, checksum) for checksum in found)

    def _carry_out(self, step: Step, kind: Kind, plan: Plan, cause: Cause) -> list[Change]:
        context, outcome, performed = self._context, self._outcome(step), []
        outcome.status, outcome.cause = "pending" if context.noop else "changed", cause
        if cause == "intended" and self._finds_edit(step, plan):
            outcome.edited = True
            context.log("warning", "its content was edited on the node, and the catalog changes it too (drift)")
        secret_now = self._mark_former_secrets(step, plan)
        for change in plan.changes:
            event = describe(change, step.resource, context.secrets, context.settings.show_diff)
            if not context.noop:
                event = replace(event, status="changed" if plan.done or self._perform(step, change) else "failed")
            outcome.events.append(event)
            if event.status == "changed":
                performed.append(change)
            if event.status != "failed":
                context.log(context.loglevel, _in_words(event, cause))
            elif change.property == "ensure":
                break
        if performed:
            try:
                kind.flush(step.spec, plan.state)
            finally:
                context.performed += 1
            step.resource.sensitive = secret_now
            self._history.secret_places.forget(step.resource, performed)
            self._history.secret_places.note(step.resource)
        return performed

    def _mark_former_secrets(self, step: Step, plan: Plan) -> frozenset[str]:
        """Makes sensitive what may still hold an earlier run's secret, and gives what was sensitive without that."""
        places, resource = self._history.secret_places, step.resource
        secret_now = resource.sensitive
        places.note(resource)
        if secret_now and not self._context.noop:
            # A run that is killed must not leave a secret in a place that is not remembered.
            with suppress(OSError, ResourceError):
                places.save(self._context.system)
        resource.sensitive |= places.among(resource, plan.changes, step.ref not in self._history.records)
        return secret_now

    def _perform(self, step: Step, change: Change) -> bool:
        try:
            change.perform()
        except Exception as error:
            self._fail(step, f"{change.property}: {explain(error)}")
            return False
        finally:
            self._context.performed += 1
        return True

    def _refresh(self, step: Step, kind: Kind, performed: list[Change]) -> None:
        context, outcome = self._context, self._outcome(step)
        if context.noop or step.notified == "pending":
            context.log(context.loglevel, "would be refreshed")
            outcome.status = "pending" if outcome.status == "unchanged" else outcome.status
            return
        try:
            kind.refresh(step.spec, performed)
        except Exception as error:
            self._fail(step, f"refresh: {explain(error)}")
        else:
            context.log(context.loglevel, "refreshed")
            outcome.refreshed = True
            outcome.status = "changed" if outcome.status == "unchanged" else outcome.status
        context.performed += 1


def _place(step: Step) -> tuple[str | None, int | None]:
    return step.resource.file, step.resource.line


def _in_words(event: Event, cause: Cause) -> str:
    verb = "would change" if event.status == "pending" else "changed"
    if event.property == "message" and event.status == "changed":
        return event.desired
    text = f"{event.property} {verb} from {event.previous} to {event.desired}"
    return text if cause == "intended" else f"{text} ({cause})"
