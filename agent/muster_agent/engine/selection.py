"""Which resources a run leaves out, by their tags and their schedules."""

from datetime import datetime

from muster_agent.engine.context import RunContext
from muster_agent.engine.history import History, Record
from muster_agent.engine.step import Step


class Selection:
    def __init__(self, context: RunContext, history: History) -> None:
        self._context = context
        self._history = history
        self._tags = {tag.lower() for tag in context.settings.tags}
        self._skip_tags = {tag.lower() for tag in context.settings.skip_tags}

    def exclusion(self, step: Step) -> str | None:
        """Why the step is left out, if it is."""
        if self._skip_tags and not self._skip_tags.isdisjoint(step.tags):
            return "it has a tag that is skipped"
        if self._tags and self._tags.isdisjoint(step.tags):
            return "it has none of the tags asked for"
        if "schedule" in step.meta and step.kind is not None and not self._context.settings.ignore_schedules:
            from muster_agent.types.schedule import find_schedule

            schedule = find_schedule(str(step.meta["schedule"]), self._context.find)
            checked = self._history.records.get(step.ref, Record()).checked
            if schedule is not None and not schedule.is_due(checked, datetime.now()):
                return f"its schedule, {step.meta['schedule']}, is not due"
        return None
