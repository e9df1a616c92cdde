"""The options that stand in for a fleet, shared by the commands that compile with no server and apply nothing."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import click

from muster.errors import fleet_errors
from muster.options.code import Code, Command
from muster_model.environments import DEFAULT_ENVIRONMENT

if TYPE_CHECKING:
    from muster_language import Inventory, Node
    from muster_model.groups.classification import Classification
    from muster_model.groups.hierarchy import Hierarchy

CLASSIFIER_SECONDS: Final = 30.0
ABSENT_SECRET: Final = "NOT_IN_THE_FILE"


@dataclass(frozen=True)
class OfflineFleet:
    """What a worker would ask its fleet for: groups, a classifier, and the other nodes' facts, catalogs and exports."""

    environment: str = DEFAULT_ENVIRONMENT
    classifier: Path | None = None
    facts: Path | None = None
    catalogs: Path | None = None
    exports: tuple[Path, ...] = ()
    groups: "Hierarchy | None" = None

    def inventory(self) -> "Inventory | None":
        if not (self.facts or self.catalogs or self.exports):
            return None
        from muster.offline.inventory import SavedInventory

        return SavedInventory(self)

    def classified(self, node: "Node") -> "Node":
        """The node with the classes and parameters of its groups and its classifier."""
        if self.classifier is None and self.groups is None:
            return node
        import orjson

        answer = self._classification(node)
        if answer.environment not in ("", self.environment):
            where = f"the environment {answer.environment}, and this compile is for {self.environment}"
            click.echo(f"Warning: The classifier puts {node.name} in {where}", err=True)
        return replace(node, **orjson.loads(answer.document))

    def _classification(self, node: "Node") -> "Classification":
        from muster_language import PuppetError
        from muster_model.errors import Refused
        from muster_model.groups.classification import Classification, classify
        from muster_model.groups.membership import Census, groups_of_each

        answer = Classification()
        if self.classifier is not None:
            from muster_worker.fleet import classifier

            show = functools.partial(click.echo, err=True)
            answer = classifier.classify(self.classifier.absolute(), node.name, CLASSIFIER_SECONDS, None, show)
        if self.groups is None:
            return answer
        try:
            own = groups_of_each(self.groups, Census.of_node(node.name, node.extensions, node.facts))[node.name]
            return classify(self.groups, own, answer)
        except Refused as error:
            raise PuppetError(str(error)) from None


def _read_groups(context: click.Context, option: click.Parameter, path: Path | None) -> "Hierarchy | None":
    """A secret that the file doesn't hold gets a placeholder."""
    if path is None:
        return None
    from muster_model.groups.hierarchy import Hierarchy
    from muster_model.groups.yaml_form import read_groups
    from muster_model.text import saved_text

    with fleet_errors():
        groups = read_groups(saved_text(path.read_bytes(), "replace"), str(path)).groups
    filled = {name: each.with_secrets(lambda _, given: given or ABSENT_SECRET) for name, each in groups.items()}
    return Hierarchy(filled)


classifier_option = click.option(
    "--classifier",
    metavar="PROGRAM",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An external node classifier, run as a worker runs it.",
)
groups_option = click.option(
    "--groups",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_read_groups,
    help="Node groups, as `muster groups export` prints them.",
)
_SAVED_OPTIONS = (
    click.option(
        "--saved-facts",
        metavar="DIR|FILE",
        type=click.Path(exists=True, path_type=Path),
        help="For puppetdb_query: each node's NAME.json or NAME.yaml, or PuppetDB's answer for factsets.",
    ),
    click.option(
        "--saved-catalogs",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="For puppetdb_query and collectors: each node's catalog, as NAME.json.",
    ),
    click.option(
        "--saved-exports",
        multiple=True,
        metavar="FILE",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="For puppetdb_query and collectors: PuppetDB's answer for resources that are exported.",
    ),
)


def no_decrypt_option(command: Command) -> Command:
    """Adds `--no-decrypt`, which changes the command's `code`. It goes below `code_options`."""

    @functools.wraps(command)
    def with_placeholders(code: Code, no_decrypt: bool, **rest: Any) -> None:
        command(code=replace(code, placeholder_seed=0) if no_decrypt else code, **rest)

    option = click.option("--no-decrypt", is_flag=True, help="Put a placeholder for each eyaml value, with no key.")
    return option(with_placeholders)


def fleet_options(command: Command) -> Command:
    """Adds the options, and hands them to the command as one argument, `fleet`. It goes below `code_options`."""

    @functools.wraps(command)
    def with_fleet(
        code: Code,
        classifier: Path | None,
        groups: "Hierarchy | None",
        saved_facts: Path | None,
        saved_catalogs: Path | None,
        saved_exports: tuple[Path, ...],
        **rest: Any,
    ) -> None:
        fleet = OfflineFleet(code.environment, classifier, saved_facts, saved_catalogs, saved_exports, groups)
        command(code=code, fleet=fleet, **rest)

    decorated: Command = with_fleet
    for option in reversed((classifier_option, groups_option, *_SAVED_OPTIONS)):
        decorated = option(decorated)
    return no_decrypt_option(decorated)
