"""`muster run`: runs nodes now."""

from typing import TYPE_CHECKING, Any

import click

from muster.operator.options import complete_node, with_client, with_pacing, without_none
from muster.operator.scheduling import schedule, with_schedule

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.output.console import Output


@click.command()
@click.argument("target", nargs=-1, required=True, shell_complete=complete_node)
@click.option("--noop", is_flag=True, help="Report what would change, and change nothing.")
@click.option("--tags", multiple=True, metavar="A,B", help="Apply only resources with these tags.")
@click.option("--skip-tags", "--skip_tags", multiple=True, metavar="A,B", help="Leave out resources with these tags.")
@click.option("--environment", help="Use another environment's code, for this run only.")
@with_pacing
@with_schedule
@with_client
def command(
    client: "Client", output: "Output", target: tuple[str, ...], detach: bool, when: "Record", **options: Any
) -> None:
    """Run nodes now, and show how each fared.

    TARGET is names, globs, @FILE or a query, such as 'class = nginx and facts.os.family = Debian'. The exit status is 0
    only if every node is unchanged or changed.
    """
    from muster.operator.jobs import follow_job
    from muster.operator.targets import read_target

    for name in ("tags", "skip_tags"):
        options[name] = [tag.strip() for listed in options[name] for tag in listed.split(",")]
    request = {"target": read_target(target), **without_none(options)}
    if when:
        schedule(client, output, "run", request, when)
    else:
        follow_job(client, output, client.post("/jobs", request)["id"], detach=detach)
