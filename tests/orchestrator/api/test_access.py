"""Every route of the API and the dashboard, tried with every kind of role."""

import re

import pytest
from fastapi import APIRouter, Response
from fastapi.routing import iter_route_contexts

from muster_orchestrator.api.access import viewer
from muster_orchestrator.apps import operator_app
from muster_orchestrator.dashboard.page_context import CurrentPage, PageRoute
from muster_orchestrator.web import Service
from tests.support.serving import served
from tests.support.teams import two_teams

KINDS = {
    "nobody": {"role": ""},
    "unknown": {"role": "a-role-that-was-removed"},
    "viewer": {"role": "viewer"},
    "operator": {"role": "operator"},
    "actor": {"role": "operator", "may_act": True},
    "admin": {"role": "admin"},
    "root": {"role": "root"},
    "watcher": {"role": "watcher"},
    "helper": {"role": "helper"},
    "coder": {"role": "coder"},
    "lead": {"role": "lead"},
    "mixed": {"role": "helper,viewer"},
}
ADMINS = {"admin", "root"}
OPERATORS = ADMINS | {"operator", "actor"}
VIEWERS = OPERATORS | {"viewer", "mixed"}
LIMITED = {"watcher", "helper", "coder", "lead"}
ANY_ADMIN = ADMINS | {"lead"}
ANY_OPERATOR = OPERATORS | {"helper", "coder", "lead", "mixed"}
ANY_VIEWER = VIEWERS | LIMITED
DEPLOYERS = OPERATORS | {"coder", "lead"}
COMMANDERS = {"actor", "root", "lead"}
ANY_ACTOR = COMMANDERS | {"helper", "mixed"}
SIGNED_IN = set(KINDS) - {"nobody"}
OPEN = set(KINDS)

# Who gets past each route's guard. A read is of the web team's things. A change names nothing that exists, or has no
# body, so that it changes nothing. Text in brackets fills the route's parameter.
API = {
    "GET /openapi.json": OPEN,
    "GET /sign-in": OPEN,
    "POST /sign-in": OPEN,
    "DELETE /sign-in": SIGNED_IN,
    "GET /whoami": SIGNED_IN,
    "GET /status": ANY_VIEWER,
    "GET /nodes": ANY_VIEWER,
    "POST /nodes/search": ANY_VIEWER,
    "GET /nodes/[web1]": ANY_VIEWER,
    "GET /nodes/[web1]/facts": ANY_VIEWER,
    "GET /nodes/[web1]/catalog": ANY_VIEWER,
    "GET /nodes/[web1]/why": ANY_VIEWER,
    "DELETE /nodes/[none]": ANY_ADMIN,
    "POST /nodes/[none]/revert": ADMINS,
    "POST /facts/search": ANY_VIEWER,
    "POST /query": ANY_VIEWER,
    "GET /freezes": ANY_VIEWER,
    "POST /freeze": ANY_OPERATOR,
    "POST /thaw": ANY_OPERATOR,
    "GET /groups": VIEWERS,
    "GET /groups/[web]": VIEWERS,
    "POST /groups": OPERATORS,
    "POST /plans/groups": OPERATORS,
    "GET /pins": ANY_VIEWER,
    "POST /pin": ANY_OPERATOR,
    "POST /unpin": ANY_OPERATOR,
    "GET /reports": ANY_VIEWER,
    "GET /reports/[1]": ANY_VIEWER,
    "GET /resources?resource=File(/web)": ANY_VIEWER,
    "POST /jobs": ANY_OPERATOR,
    "GET /jobs": ANY_VIEWER,
    "GET /jobs/[1]": ANY_VIEWER,
    "GET /jobs/[1]/nodes": ANY_VIEWER,
    "GET /jobs/[1]/results": COMMANDERS,
    "GET /jobs/[1]/output": COMMANDERS,
    "GET /jobs/[1]/downloads": COMMANDERS,
    "POST /jobs/[99]/cancel": ANY_OPERATOR,
    "POST /jobs/[99]/retry": ANY_OPERATOR,
    "POST /jobs/[99]/resume": ANY_OPERATOR,
    "GET /tasks?environment=web_none": VIEWERS | {"coder", "lead"},
    "GET /tasks/[facts]": VIEWERS | {"helper"},
    "POST /actions/command": ANY_ACTOR,
    "POST /actions/script": ANY_ACTOR,
    "POST /actions/task": ANY_ACTOR,
    "POST /schedules": ANY_OPERATOR,
    "GET /schedules": ANY_VIEWER,
    "DELETE /schedules/[99]": ANY_OPERATOR,
    "GET /runbooks?environment=web_none": VIEWERS | {"coder", "lead"},
    "GET /runbooks/[any]?environment=web_none": VIEWERS | {"lead"},
    "POST /runbook-runs": ANY_ACTOR,
    "GET /runbook-runs": ANY_VIEWER,
    "GET /runbook-runs/[1]": ANY_VIEWER,
    "GET /runbook-runs/[1]/steps": ANY_VIEWER,
    "GET /runbook-runs/[1]/result": ANY_ACTOR,
    "POST /runbook-runs/[99]/cancel": ANY_OPERATOR,
    "POST /code/missing": ANY_OPERATOR,
    "POST /code/files": DEPLOYERS,
    "POST /code/snapshots": ANY_OPERATOR,
    "POST /deploys": ANY_OPERATOR,
    "GET /deploys": ANY_VIEWER,
    "GET /deploys/[1]": ANY_VIEWER,
    "GET /environments": ANY_VIEWER,
    "POST /environments/[web_none]/rollback": ANY_OPERATOR,
    "DELETE /environments/[web_none]": DEPLOYERS,
    "POST /environments/[none]/protect": ADMINS,
    "POST /environments/[none]/unprotect": ADMINS,
    "POST /plans": ANY_OPERATOR,
    "GET /plans": ANY_VIEWER,
    "GET /plans/[1]": ANY_VIEWER,
    "GET /plans/[1]/nodes": ANY_VIEWER,
    "GET /pushes": ANY_VIEWER,
    "POST /hooks/git": OPEN,
    "GET /protections": ANY_VIEWER,
    "GET /approvals": ANY_VIEWER,
    "GET /approvals/[1]": ANY_VIEWER,
    "POST /approvals/[99]/approve": ANY_OPERATOR,
    "POST /approvals/[99]/reject": ANY_OPERATOR,
    "POST /cache/clear": OPERATORS,
    "GET /roles": ADMINS,
    "PUT /roles/[none]": ADMINS,
    "DELETE /roles/[none]": ADMINS,
    "GET /tokens": ADMINS,
    "POST /tokens": ADMINS,
    "POST /join-tokens": ADMINS,
    "DELETE /tokens/[none]": ADMINS,
    "GET /enrolments": VIEWERS,
    "POST /enrolments/[none]/approve": ADMINS,
    "POST /enrolments/[none]/reject": ADMINS,
    "GET /workers": VIEWERS,
    "DELETE /workers/[none]": ADMINS,
    "GET /audit": ANY_ADMIN,
    "POST /migration/nodes": ADMINS,
    "POST /migration/complete": ADMINS,
    "GET /filebucket": ANY_OPERATOR,
    "GET /filebucket/[1]/content": ANY_ADMIN,
    "DELETE /filebucket/[99]": ANY_ADMIN,
    "GET /dead-letters": VIEWERS,
    "POST /dead-letters/replay": OPERATORS,
    "POST /dead-letters/drop": ADMINS,
    "GET /keys": ADMINS,
    "POST /keys/rotate": ADMINS,
    "POST /keys/retire": ADMINS,
}
BESIDE_THE_API = {
    "GET /live": OPEN,
    "GET /ready": OPEN,
    "GET /metrics": VIEWERS,
    "GET /discovery/workers": VIEWERS,
    "GET /pdb/meta/v1/version": ANY_VIEWER,
    "GET /pdb/meta/v1/server-time": ANY_VIEWER,
    "GET /pdb/query/v4[/resources]": ANY_VIEWER,
    "POST /pdb/query/v4[/nodes]": ANY_VIEWER,
    "GET /metrics/v2/list": ANY_VIEWER,
    "GET /metrics/v2/read/[name=num-nodes]": ANY_VIEWER,
}
PAGES = {
    "GET /sign-in": OPEN,
    "POST /sign-in": set(),
    "GET /sign-in/oidc": OPEN,
    "GET /sign-in/callback": OPEN,
    "GET /": ANY_VIEWER,
    "GET /nodes": ANY_VIEWER,
    "GET /failures": ANY_VIEWER,
    "GET /nodes/[web1]": ANY_VIEWER,
    "GET /nodes/[web1]/facts": ANY_VIEWER,
    "GET /nodes/[web1]/catalog": ANY_VIEWER,
    "GET /nodes/[web1]/graph": ANY_VIEWER,
    "GET /nodes/[web1]/groups": ANY_VIEWER,
    "GET /nodes/[web1]/why": ANY_VIEWER,
    "GET /groups": VIEWERS,
    "GET /groups/show?name=web": VIEWERS,
    "GET /groups/edit": VIEWERS,
    "POST /groups": OPERATORS,
    "POST /plans/groups": OPERATORS,
    "POST /pin": ANY_OPERATOR,
    "POST /unpin": ANY_OPERATOR,
    "GET /reports": ANY_VIEWER,
    "GET /reports/[1]": ANY_VIEWER,
    "GET /drift": ANY_VIEWER,
    "GET /drift/resource?ref=File(/web)": ANY_VIEWER,
    "GET /jobs": ANY_VIEWER,
    "GET /jobs/new?q=*": ANY_VIEWER,
    "POST /jobs/new": ANY_VIEWER,
    "POST /jobs": ANY_OPERATOR,
    "GET /jobs/[1]": ANY_VIEWER,
    "POST /jobs/[99]/cancel": ANY_OPERATOR,
    "POST /jobs/[99]/retry": ANY_OPERATOR,
    "POST /jobs/[99]/resume": ANY_OPERATOR,
    "GET /jobs/command?q=*": ANY_VIEWER,
    "POST /jobs/command": ANY_VIEWER,
    "POST /actions/command": ANY_ACTOR,
    "GET /tasks?environment=production": VIEWERS | {"watcher", "helper"},
    "GET /tasks/[facts]": VIEWERS | {"helper"},
    "POST /tasks/[facts]": VIEWERS | {"helper"},
    "POST /actions/task": {"actor", "root", "mixed"},
    "GET /runbooks?environment=web_none": ANY_VIEWER,
    "GET /runbooks/[any]?environment=web_none": VIEWERS | {"lead"},
    "POST /runbooks/[any]": VIEWERS,
    "POST /runbook-runs": {"actor", "root", "mixed"},
    "GET /runbook-runs/[1]": ANY_VIEWER,
    "POST /runbook-runs/[99]/cancel": ANY_OPERATOR,
    "GET /schedules": ANY_VIEWER,
    "POST /schedules/[99]/remove": ANY_OPERATOR,
    "GET /deploys": ANY_VIEWER,
    "GET /plans": ANY_VIEWER,
    "GET /plans/[1]": ANY_VIEWER,
    "GET /approvals": ANY_VIEWER,
    "POST /approvals/[99]/[approve]": ANY_OPERATOR,
    "GET /workers": VIEWERS,
    "GET /enrolments": VIEWERS,
    "POST /enrolments/[none]/[approve]": ADMINS,
    "GET /dead-letters": VIEWERS,
    "POST /dead-letters/replay": OPERATORS,
    "POST /dead-letters/drop": ADMINS,
    "POST /sign-out": SIGNED_IN,
}
ROUTES = {**{route.replace(" ", " /api/v1"): who for route, who in API.items()}, **BESIDE_THE_API, **PAGES}


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    with two_teams(tmp_path_factory.mktemp("teams"), operator_listen="0.0.0.0") as made:
        yield made


def address(route):
    return route.split()[1].translate(str.maketrans("()", "[]", "[]"))


def send(holder, route):
    form = {"form_key": holder.form_key} if route in PAGES and route.startswith("POST") else None
    return holder.request(route.split()[0], address(route), data=form)


def is_refused(route, answer):
    is_sent_to_sign_in = answer.headers.get("location", "").startswith("/sign-in")
    return answer.status_code in (401, 403) or (is_sent_to_sign_in and route != "POST /sign-out")


def test_the_table_has_every_route_and_no_other():
    routes = iter_route_contexts(operator_app(None).routes)
    found = {f"{method} {re.sub('{.*?}', '[]', each.path)}" for each in routes for method in each.methods or ()}
    listed = {re.sub(r"\[.*?]", "[]", route.partition("?")[0]) for route in ROUTES}
    assert found - {"HEAD /api/v1/openapi.json"} == listed


@pytest.mark.parametrize("kind", KINDS)
def test_each_route_admits_just_the_roles_that_the_table_names_and_shows_no_other_teams_things(teams, kind):
    holder = teams.holder(**KINDS[kind])
    answers = {route: send(holder, route) for route in ROUTES if (kind, route) != ("nobody", "POST /sign-out")}
    admitted = {route for route, answer in answers.items() if not is_refused(route, answer)}
    assert admitted == {route for route in answers if kind in ROUTES[route]}
    assert [route for route, answer in answers.items() if answer.status_code == 500] == []
    telling = [route for route, answer in answers.items() if "rival" in answer.text]
    assert len(telling) > 20 if kind in VIEWERS else telling == []


def test_a_route_or_page_that_knows_nothing_of_limits_refuses_a_limited_role(teams):
    api, pages = APIRouter(dependencies=[viewer]), APIRouter(route_class=PageRoute)

    @api.get("/new-route")
    def new_route(service: Service):
        return {}

    @pages.get("/new-page")
    def new_page(page: CurrentPage):
        return Response()

    with served(teams.context, api, pages) as url:
        for role, status in (("viewer", 200), ("lead", 403)):
            holder = teams.holder(role)
            assert [holder.get(url + path).status_code for path in ("/new-route", "/new-page")] == [status, status]
