"""Shows the node groups, and plans and deploys changes to them. No reply holds the value of a secret."""

from typing import Annotated, Any

from sqlalchemy import Connection
from typing_extensions import TypedDict

from muster_model.groups import NO_GROUPS, NODE_GROUPS
from muster_model.groups.classification import Conflicting
from muster_model.groups.group import Group
from muster_model.groups.hierarchy import Hierarchy
from muster_orchestrator.code.asking import asking
from muster_orchestrator.code.deploys import Change, StartedDeploy
from muster_orchestrator.code.group_edits import begin_history, edit_groups
from muster_orchestrator.code.plans import create_plan
from muster_orchestrator.inventory.groups import (
    expected_classifications,
    group_members,
    groups_of_each_node,
    nodes_of_each_group,
)
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.inventory.workers import refuse_older_workers
from muster_orchestrator.schemas import described_as
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import all_environments
from muster_orchestrator.store.groups import live_version, read_groups
from muster_orchestrator.store.plans import PlanProgress
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.deploys import carry_out
from muster_orchestrator.usecases.plans import show_plan
from muster_orchestrator.usecases.requests import NewGroupDeploy, NewGroupPlan
from muster_proto.errors import NotFound


class ListedGroup(TypedDict):
    """A live group, with the names of its ancestors from the top down, and how many nodes it has."""

    name: str
    ancestors: list[str]
    size: int
    definition: Annotated[dict[str, Any], described_as(Group)]


class GroupProblem(TypedDict):
    """Why some nodes will get no catalog."""

    text: str
    nodes: list[str]


class GroupListing(TypedDict):
    """All the live groups, each after its parent."""

    version: str
    groups: list[ListedGroup]
    problems: list[GroupProblem]


class GroupView(ListedGroup):
    """A group with its nodes. `rests_on_facts` says that a node could come in or go out by what it says of itself.

    `kept_out` are pinned to it and yet not in it, since they are unknown or not in its parent.
    """

    version: str
    children: list[str]
    nodes: list[str]
    rests_on_facts: bool
    kept_out: list[str]


def list_groups(service: Orchestrator) -> GroupListing:
    with service.context.database.read() as connection:
        version = live_version(connection)
        hierarchy = read_groups(connection, service.context.cipher, version)
        held = nodes_of_each_group(connection)
        problems = _problems(connection, hierarchy)
    groups = [_listed(hierarchy, name, len(held.get(name, ()))) for name in hierarchy.groups]
    return {"version": version, "groups": groups, "problems": problems}


def show_group(service: Orchestrator, name: str) -> GroupView:
    with service.context.database.read() as connection:
        version = live_version(connection)
        hierarchy = read_groups(connection, service.context.cipher, version)
        hierarchy.require(name, NotFound)
        members = group_members(connection, name)
    return {
        **_listed(hierarchy, name, len(members.nodes)),
        "version": version,
        "children": hierarchy.children(name),
        "nodes": sorted(members.nodes),
        "rests_on_facts": members.rests_on_facts,
        "kept_out": sorted(hierarchy.pinned[name] - members.nodes),
    }


def groups_of_node(service: Orchestrator, node: str) -> list[str]:
    with service.context.database.read() as connection:
        describe_node(connection, node, 0)
        return list(groups_of_each_node(connection).get(node, ()))


def deploy_groups(service: Orchestrator, caller: Operator, request: NewGroupDeploy) -> StartedDeploy:
    with service.context.database.write() as connection:
        begin_history(connection, caller.name)
        edited = edit_groups(connection, service.context.cipher, request.groups, replace=request.replace)
        if edited.version != NO_GROUPS:
            refuse_older_workers(connection)
    source, based_on = _source(request.source, edited.summary), request.based_on or edited.based_on
    change = Change(NODE_GROUPS, edited.version, source, caller.name, based_on=based_on)
    with asking(service.context, caller, "groups", request.model_dump() | {"based_on": based_on}):
        return carry_out(service, caller, change, request.run, check=request.check)


def plan_groups(service: Orchestrator, caller: Operator, request: NewGroupPlan) -> PlanProgress:
    context = service.context
    with context.database.write() as connection:
        refuse_older_workers(connection)
        edited = edit_groups(connection, context.cipher, request.groups, replace=request.replace)
    source = _source(request.source, edited.summary)
    plan = create_plan(context, NODE_GROUPS, edited.version, request.target, source, caller.name)
    service.plan_queued.set()
    return show_plan(service, plan["id"])


def _source(given: str, summary: str) -> str:
    return f"{given}: {summary}" if given else summary


def _listed(hierarchy: Hierarchy, name: str, size: int) -> ListedGroup:
    definition = hierarchy.groups[name].shown().to_json()
    return {"name": name, "ancestors": list(hierarchy.lineages[name][:-1]), "size": size, "definition": definition}


def _problems(connection: Connection, hierarchy: Hierarchy) -> list[GroupProblem]:
    deployed = {"", *(environment["name"] for environment in all_environments(connection))}
    found: dict[str, list[str]] = {}
    for node, expected in sorted(expected_classifications(connection, hierarchy).items()):
        if isinstance(expected, Conflicting):
            found.setdefault(str(expected), []).append(node)
        elif expected.environment not in deployed:
            found.setdefault(f"No code is deployed to the environment {expected.environment}", []).append(node)
    return [{"text": text, "nodes": nodes} for text, nodes in found.items()]
