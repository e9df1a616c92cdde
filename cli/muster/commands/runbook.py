"""`muster runbook`: modules' Bolt plans, run on the fleet."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from muster.operator.acting import environment_option, read_pairs, read_parameters
from muster.operator.options import DefaultListGroup, Duration, complete_node, with_client, without_none
from muster.operator.scheduling import schedule, with_schedule

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output

downloads_option = click.option(
    "--downloads",
    type=click.Path(path_type=Path, file_okay=False, resolve_path=True),
    default="downloads",
    show_default=True,
    help="The folder for what the runbook downloads.",
)
verbose_option = click.option("--verbose", "-v", is_flag=True, help="Also show out::verbose, and logs below warnings.")


@click.group(cls=DefaultListGroup)
def command() -> None:
    """List, show, run and follow runbooks, which Bolt calls plans."""


@command.command("list")
@click.option("--all", "private", is_flag=True, help="Also those that are marked private.")
@environment_option
@with_client
def list_runbooks(client: "Client", output: "Output", private: bool, environment: str | None) -> None:
    """List the runbooks of an environment."""
    found = client.items("/runbooks", environment=environment, private=private)
    output.listing("runbooks", found, {"runbook": "name", "summary": "summary"})


@command.command()
@click.argument("name")
@environment_option
@with_client
def show(client: "Client", output: "Output", name: str, environment: str | None) -> None:
    """Show what a runbook does, and its parameters."""
    from muster.operator.client import path_segment

    runbook = client.get(f"/runbooks/{path_segment(name)}", environment=environment)
    output.document(runbook)
    output.line(runbook["name"])
    for text in (runbook["summary"], runbook["description"].removeprefix(runbook["summary"]).strip()):
        if text:
            output.line(text, indent=2)
    output.line("" if runbook["parameters"] else "\nIt takes no parameters.")
    for parameter in runbook["parameters"]:
        default = "" if parameter["default"] is None else f" = {parameter['default']}"
        given_by = " (from --targets)" if parameter["name"] == runbook["target_parameter"] else ""
        output.line(f"{parameter['name']}: {parameter['type']}{default}{given_by}")
        if parameter["description"]:
            output.line(parameter["description"], indent=2)


@command.command()
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[KEY=VALUE]...")
@click.option(
    "--targets",
    "-t",
    multiple=True,
    metavar="TARGET",
    shell_complete=complete_node,
    help="Names, globs, @FILE or a query, for its `targets` or `nodes` parameter.",
)
@click.option("--params", metavar="JSON", help="Parameters as a JSON object, or @FILE, or `-` for standard input.")
@environment_option
@click.option("--override-freeze", is_flag=True, help="Act on frozen nodes too. This is audited.")
@click.option("--timeout", type=Duration(), help="How long a node may take for one step.  [default: 30m]")
@click.option("--wait", type=Duration(), help="How long a step waits for an offline node.  [default: 10s]")
@click.option("--detach", is_flag=True, help="Start it, and don't wait for it.")
@downloads_option
@verbose_option
@with_schedule
@with_client
def run(
    client: "Client",
    output: "Output",
    name: str,
    *,
    words: tuple[str, ...],
    targets: tuple[str, ...],
    params: str | None,
    detach: bool,
    downloads: Path,
    verbose: bool,
    when: dict[str, Any],
    **options: Any,
) -> None:
    """Run a runbook, and show its steps and its result.

    It goes on if this command is stopped. A VALUE is read as JSON if that gives the parameter's type, and is otherwise
    text. With --json, the document is its result or its error. The exit status is 0 only if it succeeded.
    """
    from muster.operator.runbooks import RunbookFollower
    from muster.operator.targets import read_target

    request: dict[str, Any] = {
        "runbook": name,
        "target": read_target(targets) if targets else None,
        "parameters": read_parameters(params),
        "words": read_pairs(words, "parameter"),
        "downloads": str(downloads),
    }
    request = without_none(request | options)
    if when:
        schedule(client, output, "runbook", request, when)
        return
    started = client.post("/runbook-runs", request)
    if detach:
        output.document(started)
        output.line(f"Started runbook run {started['id']}.")
    else:
        RunbookFollower(client, output, started["id"], downloads, verbose=verbose).follow()


@command.command("runs")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_client
def list_runs(client: "Client", output: "Output", limit: int) -> None:
    """List the latest runs of runbooks."""
    from muster.output.console import ago

    columns: dict[str, Any] = {"run": "id", "runbook": "name", "state": "state", "target": "target", "by": "actor"}
    output.listing(
        "runs", client.items("/runbook-runs", most=limit), columns | {"started": lambda run: ago(run["created_at"])}
    )


@command.command()
@click.argument("number", type=click.IntRange(1), metavar="RUN")
@downloads_option
@verbose_option
@with_client
def watch(client: "Client", output: "Output", number: int, downloads: Path, verbose: bool) -> None:
    """Show a run from its first step, and follow it to its end."""
    from muster.operator.runbooks import RunbookFollower

    RunbookFollower(client, output, number, downloads, verbose=verbose).follow()


@command.command()
@click.argument("number", type=click.IntRange(1), metavar="RUN")
@with_client
def cancel(client: "Client", output: "Output", number: int) -> None:
    """Stop a run, and cancel its steps that are under way."""
    output.document(client.post(f"/runbook-runs/{number}/cancel"))
    output.line(f"Cancelled runbook run {number}.")
