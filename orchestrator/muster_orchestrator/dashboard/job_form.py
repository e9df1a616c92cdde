"""What the forms that start a job share. Each lists the nodes first, and then starts exactly those."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Final

from fastapi import Response
from pydantic import ValidationError

from muster_model.puppetdb.errors import BadQuery
from muster_model.targets.syntax import quoted
from muster_orchestrator.dashboard.page_context import BodyT, PageContext
from muster_orchestrator.usecases.convergence import NodeFilter, filter_nodes
from muster_orchestrator.web import describe_invalid
from muster_proto.errors import Refused

ADVICE: Final = {
    "canary": "Canaries must be a whole number of nodes, such as 2.",
    "batch": "A batch must be a number of nodes, such as 20, or a share from 1% to 100%.",
    "pause": "The pause must be a number of seconds, from 0 up to 30 days' worth.",
    "max_failures": "The failures allowed must be a whole number, such as 0 or 5.",
    "timeout": "The time allowed must be a number of seconds, up to 30 days' worth.",
    "tags": "A tag has letters, digits and _ : . - only, and there may be up to 100 of them.",
    "skip_tags": "A tag has letters, digits and _ : . - only, and there may be up to 100 of them.",
    "command": "Write the command to run.",
    "target": "Choose the nodes to run first.",
}
"""For each field, what to say when it is wrong."""
_PLAIN_FIELDS: Final = ("batch", "canary", "canaries", "pause", "max_failures", "timeout", "run_as")


@dataclass(frozen=True)
class JobForm:
    """One such form, as it was sent. Its template extends `job_form.html`."""

    page: PageContext
    form: Mapping[str, str]
    template: str
    address: str
    """Where it is shown, and where it is sent to change its target."""
    values: Mapping[str, object] = field(default_factory=dict)

    def show(self, status: int = 200, **faults: object) -> Response:
        """All that was typed stays, whatever was wrong."""
        page, wanted = self.page, self._filter()
        values = {"wanted": wanted, "form": self.form, "form_address": self.address, **self.values, **faults}
        values["address"] = self.address if page.request.method == "POST" else ""
        if not self._label():
            return page.show(self.template, status, **values)
        try:
            chosen = filter_nodes(page.service, wanted)
        except BadQuery as problem:
            return page.show(self.template, problem.status, problem=problem, **values)
        names = sorted(chosen.states)
        target = ", ".join(map(quoted, names))
        return page.show(self.template, status, chosen=chosen, names=names, target=target, **values)

    def submit(
        self,
        kind: type[BodyT],
        own_fields: Mapping[str, object],
        start: Callable[[BodyT, str], Mapping[str, object]],
        listing: str = "/jobs",
    ) -> Response:
        """`start` gets the request and a name for its target. What it starts has its page below `listing`.

        The field `target` has the names that the form listed, and `listed` the query that they were found by.
        """
        form = self.form
        if form.get("q", "") != form.get("listed", ""):
            return self.show(409, refusal="The target was changed. Check its nodes, and then start the job.")
        plain = {name: text for name in _PLAIN_FIELDS if (text := form.get(name, "").strip())}
        try:
            request = kind.model_validate({"target": form.get("target", ""), **plain, **own_fields})
        except ValidationError as error:
            wrong = {str(each["loc"][0]): each for each in error.errors()}
            unadvised = (describe_invalid(each["loc"], each) for name, each in wrong.items() if name not in ADVICE)
            advice = {name: text for name, text in ADVICE.items() if name in wrong}
            return self.show(400, wrong=advice, refusal=next(unadvised, ""))
        try:
            return self.page.submit(form, lambda: f"{listing}/{start(request, self._label())['id']}")
        except BadQuery as problem:
            return self.show(problem.status, refusal=f"Nothing was started: {problem.problem}")
        except Refused as refusal:
            return self.show(refusal.status, refusal=str(refusal))

    def _filter(self) -> NodeFilter:
        return NodeFilter(self.form.get("q", ""), self.form.get("state", ""), self.form.get("cause", ""))

    def _label(self) -> str:
        """What the list of jobs calls the target."""
        wanted = self._filter()
        parts = (wanted.q.strip(), wanted.state and f"in the state {wanted.state}", wanted.cause and "with one failure")
        return ", ".join(filter(None, parts))
