"""The tree of node groups, one group, and the forms that change groups and pin nodes to a branch."""

from collections.abc import Mapping
from typing import Any, Final
from urllib.parse import quote

from fastapi import APIRouter, Response

from muster_model.groups import NODE_GROUPS
from muster_model.groups.yaml_form import read_yaml, write_yaml
from muster_orchestrator.dashboard.page_context import (
    CurrentPage,
    KeyedForm,
    LimitedPage,
    PageContext,
    PageRoute,
    parse_form,
)
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import branch_pins, deploys, groups
from muster_orchestrator.usecases.convergence import group_tallies
from muster_orchestrator.usecases.requests import NewGroupDeploy, NewGroupPlan, NewPin
from muster_proto.errors import Conflict, Refused

_LINES: Final = ("description", "parent", "rule", "environment")
_DOCUMENTS: Final = ("classes", "variables")
router = APIRouter(route_class=PageRoute)


@router.get("/groups")
def list_groups(page: CurrentPage, after: After = None) -> Response:
    rollouts = [each for each in deploys.unfinished_rollouts(page.service) if each["environment"] == NODE_GROUPS]
    return page.show(
        "groups/tree",
        listing=groups.list_groups(page.service),
        tallies=group_tallies(page.service),
        pins=branch_pins.list_pins(page.service, PageRequest(50, after)),
        rollouts=rollouts,
    )


@router.get("/groups/show")
def show_group(page: CurrentPage, name: str) -> Response:
    group = groups.show_group(page.service, name)
    tally = group_tallies(page.service).get(name)
    return page.show("groups/group", group=group, texts=_as_form(group["definition"]), tally=tally)


@router.get("/groups/edit")
def edit_group(page: CurrentPage, name: str = "", parent: str = "") -> Response:
    """Without a name, it is for a new group."""
    if not name:
        return _show_form(page, {"parent": parent, "based_on": groups.list_groups(page.service)["version"]})
    group = groups.show_group(page.service, name)
    return _show_form(
        page, _as_form(group["definition"]) | {"name": name, "editing": "yes", "based_on": group["version"]}
    )


@router.post("/groups")
def save_group(form: KeyedForm, page: CurrentPage) -> Response:
    caller = page.as_operator()

    def carry_out() -> str:
        pacing = {name: text for name in ("canary", "batch") if (text := form.get(name, "").strip())}
        request = parse_form(NewGroupDeploy, _edit(page, form) | {"run": pacing or None})
        made = groups.deploy_groups(page.service, caller, request)
        if made["job"]:
            return f"/jobs/{made['job']}"
        return "/groups" if "remove" in form else f"/groups/show?name={quote(form['name'].strip())}"

    try:
        return page.submit(form, carry_out)
    except Refused as refusal:
        return _show_form(page, form, refusal.status, refusal=str(refusal))


@router.post("/plans/groups")
def plan_group(form: KeyedForm, page: CurrentPage) -> Response:
    caller = page.as_operator()

    def carry_out() -> str:
        return f"/plans/{groups.plan_groups(page.service, caller, parse_form(NewGroupPlan, _edit(page, form)))['id']}"

    try:
        return page.submit(form, carry_out)
    except Refused as refusal:
        return _show_form(page, form, refusal.status, refusal=str(refusal))


@router.post("/pin")
def pin(form: KeyedForm, page: LimitedPage) -> Response:
    caller = page.as_limited_operator()
    request = parse_form(NewPin, {name: form[name] for name in NewPin.model_fields if form.get(name)})
    return page.submit(form, lambda: _address_after(branch_pins.pin(page.whole, caller, request)["nodes"]))


@router.post("/unpin")
def unpin(form: KeyedForm, page: LimitedPage) -> Response:
    caller, target = page.as_limited_operator(), form.get("target", "")
    return page.submit(form, lambda: _address_after(branch_pins.unpin(page.whole, caller, target)["nodes"]))


def _address_after(nodes: list[str]) -> str:
    return f"/nodes/{nodes[0]}/groups" if len(nodes) == 1 else "/groups"


def _as_form(definition: Mapping[str, Any]) -> dict[str, str]:
    form = {name: definition.get(name, "") for name in _LINES}
    form |= {name: write_yaml(definition[name]) for name in _DOCUMENTS if name in definition}
    form["pinned"] = "\n".join(definition.get("pinned", ()))
    return form | ({"environment_trumps": "on"} if definition.get("environment_trumps") else {})


def _edit(page: PageContext, form: Mapping[str, str]) -> dict[str, object]:
    name = form.get("name", "").strip()
    if "editing" not in form and any(group["name"] == name for group in groups.list_groups(page.service)["groups"]):
        raise Conflict(f"There is a group {name!r} already")
    definition = None if "remove" in form else _definition(form)
    return {"groups": {name: definition}, "based_on": form.get("based_on") or None, "source": "the dashboard"}


def _definition(form: Mapping[str, str]) -> dict[str, object]:
    definition: dict[str, object] = {name: form.get(name, "").strip() for name in _LINES}
    definition |= {name: read_yaml(form.get(name, ""), name.capitalize()) for name in _DOCUMENTS}
    definition["pinned"] = form.get("pinned", "").replace(",", " ").split()
    return definition | {"environment_trumps": "environment_trumps" in form}


def _show_form(page: PageContext, form: Mapping[str, str], status: int = 200, **faults: object) -> Response:
    """All that was typed stays. After a refusal for someone else's change, saving again overrules that."""
    listing = groups.list_groups(page.service)
    names = [group["name"] for group in listing["groups"]]
    environments = [each["name"] for each in deploys.environment_reach(page.service)]
    shown = {**form, "based_on": listing["version"]} if status == Conflict.status else form
    return page.show("groups/edit", status, form=shown, parents=names, environments=environments, **faults)
