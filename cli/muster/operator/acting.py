"""The options that `muster task run`, `command run` and `script run` share, and the start of their jobs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from muster.errors import CommandError
from muster.operator.options import Command, complete_node, with_client, with_pacing, without_none
from muster.operator.scheduling import schedule, with_schedule

if TYPE_CHECKING:
    from muster.operator.client import Client, Record
    from muster.output.console import Output

environment_option = click.option("--environment", help="The environment whose code has it.  [default: production]")
variables_option = click.option(
    "--env-var",
    "variables",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a variable for it. The value is never shown.",
)


def with_action_options(function: Command) -> Command:
    """The function passes those that it doesn't know on to `start_action`."""
    function = with_pacing(with_schedule(with_client(function)))
    for option in reversed(
        (
            click.option(
                "--targets",
                "-t",
                multiple=True,
                required=True,
                metavar="TARGET",
                shell_complete=complete_node,
                help="Names, globs, @FILE or a query.",
            ),
            click.option("--run-as", metavar="USER", help="Run it as this user of the nodes."),
            click.option("--override-freeze", is_flag=True, help="Act on frozen nodes too. This is audited."),
            click.option(
                "--stream/--no-stream", default=None, help="Show output as it comes.  [default: up to 20 nodes]"
            ),
        )
    ):
        function = option(function)
    return function


def start_action(
    client: "Client",
    output: "Output",
    kind: str,
    action: "Record",
    *,
    targets: Sequence[str],
    detach: bool,
    stream: bool | None,
    when: "Record",
    **options: Any,
) -> None:
    from muster.operator.jobs import follow_job
    from muster.operator.targets import read_target

    request = {"target": read_target(targets), **action, **without_none(options)}
    if when:
        schedule(client, output, kind, request, when)
    else:
        follow_job(client, output, client.post(f"/actions/{kind}", request)["id"], detach=detach, stream=stream)


def read_pairs(words: Sequence[str], what: str) -> dict[str, str]:
    """A bad word is not quoted, since it may be a secret whose name was left out."""
    for place, word in enumerate(words, 1):
        if "=" not in word:
            raise CommandError(f"Write each {what} as NAME=VALUE. Number {place} has no `=`")
    return dict(word.partition("=")[::2] for word in words)


def read_file(path: str) -> bytes:
    """`-` is standard input."""
    try:
        with click.open_file(path, "rb") as file:
            return bytes(file.read())
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}") from None


def read_text(given: str) -> str:
    """The text itself, or for `@FILE` and `-` that of a file or of standard input."""
    from muster_model.text import saved_text

    if given != "-" and not given.startswith("@"):
        return given
    try:
        return saved_text(read_file(given.removeprefix("@"))).replace("\r\n", "\n")
    except UnicodeError:
        raise CommandError(f"{given.removeprefix('@')} is not UTF-8 text. Save it as UTF-8.") from None


def read_parameters(given: str | None) -> "Record":
    """Of the option --params."""
    import msgspec

    try:
        return {} if given is None else msgspec.json.decode(read_text(given), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CommandError(f"--params must be a JSON object: {error}") from None
