"""`muster groups`: gives nodes classes, variables and an environment."""

import functools
from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError, fleet_errors
from muster.operator.options import Command, DefaultListGroup, complete_node, with_client, with_pacing, without_none

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.operator.groups import Delivery
    from muster.output.console import Output

_PACING = ("batch", "canary", "canaries", "pause", "max_failures", "timeout", "wait")
_without_data = click.option(
    "--without-data", is_flag=True, help="Leave out configuration data, which you have moved to Hiera."
)


def with_delivery(function: Command) -> Command:
    """Adds the options that say how a change reaches the nodes, and passes them on as one, named `delivery`."""

    @click.option("--plan", is_flag=True, help="Show what the change would do, and make none.")
    @click.option("--check", is_flag=True, help="Refuse a change after which a node would fail to compile.")
    @click.option("--run", is_flag=True, help="Run the nodes that the change touches. The options below imply it.")
    @with_pacing
    @functools.wraps(function)
    def gathered(plan: bool, check: bool, run: bool, detach: bool, **arguments: Any) -> None:
        from muster.operator.groups import Delivery

        pacing = without_none({name: arguments.pop(name) for name in _PACING})
        function(delivery=Delivery(plan, pacing if run or pacing else None, check, detach), **arguments)

    return gathered


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List and change node groups.

    Each change is a deploy to `node-groups`, which can be planned, rolled out and taken back as code is.
    """


@command.command("list")
@with_client
def list_groups(client: "Client", output: "Output") -> None:
    """List the groups, each below its parent."""
    from muster.operator.groups import warn_of_problems

    listing = client.get("/groups")
    output.listing(
        "groups",
        listing["groups"],
        {
            "name": lambda group: "  " * len(group["ancestors"]) + group["name"],
            "nodes": "size",
            "environment": lambda group: group["definition"].get("environment"),
            "classes": lambda group: ", ".join(group["definition"].get("classes", ())),
            "rule": lambda group: group["definition"].get("rule"),
        },
    )
    warn_of_problems(output, listing)


@command.command()
@click.argument("name")
@with_client
def show(client: "Client", output: "Output", name: str) -> None:
    """Show a group and its nodes."""
    from muster.operator.client import path_segment
    from muster_model.groups.yaml_form import write_yaml
    from muster_model.wording import some_names

    group = client.get(f"/groups/{path_segment(name)}")
    output.document(group)
    output.line(write_yaml({name: group["definition"]}))
    output.fields(
        {
            "Inherits from": " > ".join(group["ancestors"]),
            "Children": ", ".join(group["children"]),
            "Nodes": some_names(group["nodes"]) or "none",
            "Chosen by": "facts, which a node can set" if group["rests_on_facts"] else "names, certificates and pins",
            "Pinned, but kept out": some_names(group["kept_out"]),
        }
    )


@command.command("set")
@click.argument("name")
@click.option("--description")
@click.option("--parent", metavar="GROUP")
@click.option("--rule", metavar="QUERY", help="Such as 'facts.os.family = Debian and trusted.pp_role = web'.")
@click.option("--environment", help="One that is deployed, or agent-specified.")
@click.option("--trumps/--no-trumps", "environment_trumps", default=None, help="Its environment wins over others'.")
@click.option("--pin", multiple=True, metavar="NODE", shell_complete=complete_node, help="Put a node in it by name.")
@click.option("--unpin", multiple=True, metavar="NODE", shell_complete=complete_node)
@click.option("--class", "classes", multiple=True, metavar="CLASS")
@click.option("--no-class", multiple=True, metavar="CLASS")
@click.option("--value", multiple=True, metavar="KEY=YAML", help="KEY is CLASS::PARAMETER, or a variable.")
@click.option("--secret", multiple=True, metavar="KEY=TEXT|@FILE", help="A value that is never shown. @- is the input.")
@click.option("--unset", multiple=True, metavar="KEY")
@with_delivery
@with_client
def set_group(
    client: "Client",
    output: "Output",
    name: str,
    delivery: "Delivery",
    pin: tuple[str, ...],
    unpin: tuple[str, ...],
    classes: tuple[str, ...],
    no_class: tuple[str, ...],
    value: tuple[str, ...],
    secret: tuple[str, ...],
    unset: tuple[str, ...],
    **fields: Any,
) -> None:
    """Add a group, or change one. What is not given stays as it is, and '' clears a field."""
    from muster.operator import groups

    version, definitions = groups.live_definitions(client)
    definition: Record = definitions.get(name, {}) | without_none(fields)
    pinned = {*definition.get("pinned", ()), *map(str.lower, pin)}
    if absent := set(map(str.lower, unpin)) - pinned:
        raise CommandError(f"{min(absent)} is not pinned to {name}")
    definition["pinned"] = sorted(pinned.difference(map(str.lower, unpin)))
    groups.unset(definition, unset)
    groups.choose_classes(definition, classes, no_class)
    groups.assign(definition, value)
    groups.assign(definition, secret, secret=True)
    groups.deliver(client, output, {"groups": {name: definition}, "based_on": version}, delivery)


@command.command()
@click.argument("names", nargs=-1, required=True)
@with_delivery
@with_client
def remove(client: "Client", output: "Output", names: tuple[str, ...], delivery: "Delivery") -> None:
    """Remove groups. A parent goes only with its children."""
    from muster.operator.groups import deliver

    deliver(client, output, {"groups": dict.fromkeys(names)}, delivery)


@command.command()
@with_client
def export(client: "Client", output: "Output") -> None:
    """Print all the groups as a file for `deploy`, without the values of secrets."""
    from muster.operator.groups import live_definitions
    from muster_model.groups.yaml_form import write_yaml

    document = {"groups": live_definitions(client)[1]}
    output.document(document)
    output.line(write_yaml(document).rstrip("\n"))


@command.command()
@click.argument("file")
@with_delivery
@with_client
def deploy(client: "Client", output: "Output", file: str, delivery: "Delivery") -> None:
    """Make the groups of a YAML file the only ones."""
    from muster.operator.groups import deliver

    deliver(client, output, _whole_file(file), delivery)


@command.command()
@click.argument("file")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown, for a pull request.")
@click.option("--detailed-exitcodes", is_flag=True, help="Exit 2 when a node would change, or may.")
@with_client
def plan(client: "Client", output: "Output", file: str, as_markdown: bool, detailed_exitcodes: bool) -> None:
    """Show which nodes' catalogs a deploy of a YAML file would change, and how."""
    from muster.operator.plans import follow_plan

    number = client.post("/plans/groups", _whole_file(file))["id"]
    follow_plan(client, output, number, as_markdown=as_markdown, detailed_exitcodes=detailed_exitcodes)


@command.command("import")
@click.argument("file")
@_without_data
@with_delivery
@with_client
def import_groups(client: "Client", output: "Output", file: str, without_data: bool, delivery: "Delivery") -> None:
    """Add the groups that Puppet Enterprise's /classifier-api/v1/groups gave. They replace those of the same names."""
    from muster.operator.groups import deliver

    deliver(client, output, {"groups": _converted(file, without_data), "source": "Puppet Enterprise"}, delivery)


@command.command()
@click.argument("file")
@_without_data
def convert(file: str, without_data: bool) -> None:
    """Print Puppet Enterprise's groups as a file for `deploy`. It needs no fleet."""
    from muster_model.groups.yaml_form import write_yaml

    with fleet_errors():
        click.echo(write_yaml({"groups": _converted(file, without_data)}), nl=False)


@command.command()
@click.option("--to", type=int, metavar="DEPLOY", help="From `muster deploys --environment node-groups`.")
@click.option("--run", is_flag=True, help="Run the nodes that this touches. The options below imply it.")
@with_pacing
@with_client
def rollback(client: "Client", output: "Output", to: int | None, run: bool, detach: bool, **pacing: Any) -> None:
    """Take back an unfinished rollout of groups, or else their last change."""
    from muster.operator.deploying import roll_back
    from muster_model.groups import NODE_GROUPS

    roll_back(client, output, NODE_GROUPS, {"to": to, "run": without_none(pacing) or run}, detach=detach)


def _converted(file: str, without_data: bool) -> "Record":
    from muster.migration.enterprise_groups import convert_groups
    from muster.operator.groups import read_text

    hierarchy, notes = convert_groups(read_text(file), file, without_data=without_data)
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    return hierarchy.to_json()


def _whole_file(file: str) -> "Record":
    from muster.operator.groups import read_text
    from muster.output.console import printable
    from muster_model.groups.yaml_form import read_groups

    source = " ".join(printable(file).split())[-200:]
    return {"groups": read_groups(read_text(file), file).to_json(), "replace": True, "source": source}
