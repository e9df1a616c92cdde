"""`muster roles`: what the holders of tokens may do, and where."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """Define, list and remove roles."""


@command.command("list")
@with_client
def list_roles(client: "Client", output: "Output") -> None:
    """List the roles, with their limits and how many nodes each has."""
    output.listing(
        "roles",
        client.items("/roles"),
        {
            "name": "name",
            "level": lambda role: role["definition"]["level"],
            "nodes": "nodes",
            "environments": lambda role: ", ".join(role["definition"]["environments"]),
            "groups": lambda role: ", ".join(role["definition"]["groups"]),
            "actions": lambda role: _actions(role["definition"]),
        },
    )


def _actions(role: "Record") -> str:
    named = [f"{kind[:-1]} {name}" for kind in ("tasks", "runbooks") for name in role[kind]]
    return "all" if role["actions"] else ", ".join([*named, *(kind for kind in ("commands", "scripts") if role[kind])])


@command.command("set")
@click.argument("name")
@click.option("--level", type=click.Choice(["viewer", "operator", "admin"]), required=True)
@click.option(
    "--environment", "environments", multiple=True, help="Only this environment, and the nodes that are put in it."
)
@click.option("--group", "groups", multiple=True, help="Only the nodes of this group.")
@click.option("--task", "tasks", multiple=True, help="It may run this task.")
@click.option("--runbook", "runbooks", multiple=True, help="It may run this runbook, with all of its steps.")
@click.option("--commands", is_flag=True, help="It may run any command.")
@click.option("--scripts", is_flag=True, help="It may run any script.")
@click.option("--actions", is_flag=True, help="It may run every task, runbook, command and script.")
@click.option("--description", default="")
@with_client
def define(client: "Client", output: "Output", /, name: str, **definition: Any) -> None:
    """Define the role NAME, or replace it as a whole.

    Options may be repeated. In the name of an environment, a task or a runbook, * stands for any text.
    """
    from muster.operator.client import path_segment
    from muster_model.wording import counted

    role = client.put(f"/roles/{path_segment(name)}", definition)
    output.document(role)
    output.line(f"The role {name} has {counted(role['nodes'], 'node') if role['limited'] else 'the whole fleet'}.")
    if definition["environments"] and not role["nodes"]:
        output.note("A node counts only if a pin puts it in the environment, or groups that no fact can change.")


@command.command()
@click.argument("name")
@with_client
def remove(client: "Client", output: "Output", name: str) -> None:
    """Remove a role. Its tokens get nothing from it any more."""
    from muster.operator.client import path_segment

    output.document(client.delete(f"/roles/{path_segment(name)}"))
    output.line(f"Removed the role {name}.")
