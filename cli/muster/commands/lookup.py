"""`muster lookup`: the value that Hiera gives a node for a key, and why."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from muster.errors import reported_errors
from muster.options.code import Code, code_options, show_messages
from muster.options.fleet import OfflineFleet, fleet_options
from muster.options.node import NodeChoice, node_options


@click.command()
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@code_options
@node_options
@fleet_options
@click.option("--explain", is_flag=True, help="Show each file that was searched, and what was found there.")
@click.option(
    "--merge", type=click.Choice(["first", "unique", "hash", "deep"]), help="[default: as lookup_options say]"
)
@click.option("--knock-out-prefix", metavar="TEXT", help="For --merge deep: marks entries to remove.")
@click.option("--sort-merged-arrays", is_flag=True, help="For --merge deep.")
@click.option("--merge-hash-arrays", is_flag=True, help="For --merge deep: merges arrays of hashes by position.")
@click.option("--type", "type_text", metavar="TYPE", help="A Puppet type that the value must have.")
@click.option("--default", metavar="TEXT", help="The answer when no key is found.")
@click.option("--compile", "compiled", is_flag=True, help="Run the manifests first, for the variables that they set.")
@click.option("--show-sensitive", is_flag=True, help="Print Sensitive values, and the secrets in an explanation.")
@click.option("--json", "as_json", is_flag=True, help="Print the value as JSON.")
def command(
    keys: tuple[str, ...],
    code: Code,
    node: NodeChoice,
    fleet: OfflineFleet,
    explain: bool,
    merge: str | None,
    knock_out_prefix: str | None,
    sort_merged_arrays: bool,
    merge_hash_arrays: bool,
    type_text: str | None,
    default: str | None,
    compiled: bool,
    show_sensitive: bool,
    as_json: bool,
) -> None:
    """Look a key up in Hiera, as a node would.

    With several keys, the first that has a value gives the answer. The exit status is 1 if none has.
    """
    from muster.output.values import as_text, shown_data
    from muster_language import PuppetError

    deep = {
        "knockout_prefix": knock_out_prefix,
        "sort_merged_arrays": sort_merged_arrays,
        "merge_hash_arrays": merge_hash_arrays,
    }
    if any(deep.values()) and merge != "deep":
        raise click.UsageError("--knock-out-prefix, --sort-merged-arrays and --merge-hash-arrays need --merge deep")
    options: dict[str, Any] = {} if default is None else {"default_value": default}
    if merge:
        options["merge"] = {"strategy": merge} | {name: value for name, value in deep.items() if value}
    with (
        reported_errors(),
        code.open() as environment,
        environment.session(fleet.classified(node.load()), fleet.inventory()) as session,
    ):
        steps: list[str] = []
        try:
            with redirect_stdout(sys.stderr):
                if compiled:
                    session.enter_node()
                options["value_type"] = session.parse_type(type_text) if type_text else None
                if explain:
                    steps = session.explain_lookups(show_secrets=show_sensitive).lines
                data = shown_data(session.call("lookup", [list(keys), options]), show_sensitive)
        except PuppetError as error:
            if explain and as_json:
                click.echo(as_text({"error": str(error), "explanation": steps}, True), nl=False)
            elif explain:
                click.echo("\n".join(steps))
            raise
        finally:
            show_messages(session.take_messages())
    if explain and as_json:
        data = {"value": data, "explanation": steps}
    elif explain:
        data = "\n".join(steps)
    click.echo(as_text(data, as_json), nl=False)
