"""The options that say which node to compile for."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from muster.options.code import Command

if TYPE_CHECKING:
    from muster_language import Node


@dataclass(frozen=True)
class NodeChoice:
    """The node that the command line names: its name, its facts file and its certificate extensions."""

    name: str | None = None
    facts_file: str | None = None
    extensions: tuple[tuple[str, str], ...] = ()

    def load(self) -> "Node":
        from muster.offline.facts_file import SavedFacts, read_facts
        from muster_language import Node

        saved = read_facts(self.facts_file) if self.facts_file else SavedFacts(None, {})
        return Node(self.name or saved.name or "localhost", saved.values, saved.extensions() | dict(self.extensions))


def _pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("it takes the form NAME=VALUE, such as pp_role=web")
    return tuple((name, value) for name, _, value in (text.partition("=") for text in texts))


_OPTIONS = (
    click.option("--node", metavar="NAME", help="The node's certificate name.  [default: from the facts]"),
    click.option("--facts", metavar="FILE", help="The node's facts, as JSON or YAML; - is standard input."),
    click.option(
        "--extension", multiple=True, metavar="NAME=VALUE", callback=_pairs, help="Sets $trusted['extensions'][NAME]."
    ),
)


def node_options(command: Command) -> Command:
    """Adds the options, and hands them to the command as one argument, `node`."""

    @functools.wraps(command)
    def with_node(node: str | None, facts: str | None, extension: tuple[tuple[str, str], ...], **rest: Any) -> None:
        command(node=NodeChoice(node, facts, extension), **rest)

    decorated: Command = with_node
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
