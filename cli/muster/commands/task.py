"""`muster task`: lists, shows and runs tasks."""

import json
from typing import TYPE_CHECKING, Any

import click

from muster.operator.acting import environment_option, read_pairs, read_parameters, start_action, with_action_options
from muster.operator.options import DefaultListGroup, with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, show and run tasks."""


@command.command("list")
@click.option("--all", "private", is_flag=True, help="Also those that are marked private.")
@environment_option
@with_client
def list_tasks(client: "Client", output: "Output", private: bool, environment: str | None) -> None:
    """List the tasks of an environment."""
    tasks = client.items("/tasks", environment=environment, private=private)
    output.listing("tasks", tasks, {"task": "name", "description": lambda task: task["error"] or task["description"]})


@command.command()
@click.argument("name")
@environment_option
@with_client
def show(client: "Client", output: "Output", name: str, environment: str | None) -> None:
    """Show what a task does, and its parameters."""
    from muster.operator.client import path_segment

    task = client.get(f"/tasks/{path_segment(name)}", environment=environment)
    output.document(task)
    traits = [words for key, words in (("builtin", "built in"), ("supports_noop", "supports --noop")) if task[key]]
    output.line(task["name"] + (f" ({', '.join(traits)})" if traits else ""))
    if task["description"]:
        output.line(task["description"], indent=2)
    output.line()
    if not task["parameters"]:
        output.line("It takes any parameters." if task["parameters"] is None else "It takes no parameters.")
    for parameter, about in (task["parameters"] or {}).items():
        default = "" if about["default"] is None else f" = {json.dumps(about['default'], ensure_ascii=False)}"
        output.line(f"{parameter}: {about['type']}{default}{' (sensitive)' if about['sensitive'] else ''}")
        if about["description"]:
            output.line(about["description"], indent=2)


@command.command()
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--params", metavar="JSON", help="Parameters as a JSON object, or @FILE, or `-` for standard input.")
@click.option("--noop", is_flag=True, help="Tell the task to change nothing. It must support that.")
@environment_option
@with_action_options
def run(
    client: "Client", output: "Output", name: str, words: tuple[str, ...], params: str | None, **options: Any
) -> None:
    """Run a task on nodes, and show each one's result.

    A VALUE is read as JSON if that gives the parameter's type, and is otherwise text. The exit status is 0 only if the
    task succeeded on every node.
    """
    action = {"task": name, "parameters": read_parameters(params), "words": read_pairs(words, "parameter")}
    start_action(client, output, "task", action, **options)
