"""The form that starts a job of runs."""

from collections.abc import Mapping
from functools import partial

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.job_form import JobForm
from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageContext, PageRoute
from muster_orchestrator.usecases import jobs
from muster_orchestrator.usecases.requests import NewJob

router = APIRouter(route_class=PageRoute, prefix="/jobs")


@router.get("/new")
def prepare_job(page: LimitedPage) -> Response:
    return _form(page, page.request.query_params).show()


@router.post("/new")
def change_target(form: KeyedForm, page: LimitedPage) -> Response:
    return _form(page, form).show()


@router.post("")
def start_job(form: KeyedForm, page: LimitedPage) -> Response:
    start = partial(jobs.start_job, page.whole, page.as_limited_operator())
    tags = {name: form.get(name, "").replace(",", " ").split() for name in ("tags", "skip_tags")}
    return _form(page, form).submit(NewJob, {"noop": "noop" in form, **tags}, start)


def _form(page: PageContext, form: Mapping[str, str]) -> JobForm:
    return JobForm(page, form, "new_job", "/jobs/new")
