"""The options that say which code to compile, shared by every command that runs the language."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.puppet_version import DEFAULT_VERSION, RELEASES, STRICT_VERSION, chosen_version
from muster_model.server_facts import DEFAULT_SERVER_NAME, check_server

if TYPE_CHECKING:
    from muster_language import Environment, FolderTree, Settings, Sharing

Command = Callable[..., None]


@dataclass(frozen=True)
class Code:
    """A control repo on this machine and the settings to compile it with. Its paths are absolute."""

    folder: str
    modulepath: tuple[str, ...] = ()
    environment: str = DEFAULT_ENVIRONMENT
    puppet: int = DEFAULT_VERSION
    hiera_config: str | None = None
    placeholder_seed: int | None = None
    """With a number, eyaml gives placeholders and needs no key."""
    puppet_is_chosen: bool = False
    """Whether the user named the version."""
    server_name: str = DEFAULT_SERVER_NAME
    server_ip: str = ""

    def tree(self) -> "FolderTree":
        from muster_language import FolderTree

        return FolderTree(self.folder, self.modulepath)

    def settings(self) -> "Settings":
        from muster_language import Settings

        return Settings(
            self.environment,
            self.modulepath,
            self.puppet,
            self.hiera_config,
            placeholder_seed=self.placeholder_seed,
            server_name=self.server_name,
            server_ip=self.server_ip,
        )

    @contextmanager
    def open(self, sharing: "Sharing | None" = None) -> Iterator["Environment"]:
        from muster_language import Compiler

        with Compiler(sharing=sharing) as compiler:
            yield compiler.environment(self.tree(), self.settings())


def _folders(context: click.Context, parameter: click.Parameter, text: str) -> tuple[str, ...]:
    folders = tuple(os.path.abspath(os.path.expanduser(folder)) for folder in text.split(":") if folder)
    for folder in folders:
        if not os.path.isdir(folder):
            click.echo(f"Warning: {folder}, in --modulepath, is not a folder", err=True)
    return folders


def puppet_option(help: str) -> Callable[[Command], Command]:
    """`--puppet 7|8`, which gives the command a number, or None."""
    return click.option(
        "--puppet",
        type=click.Choice([str(version) for version in RELEASES]),
        callback=lambda context, parameter, text: text and int(text),
        help=help,
    )


ignore_option = click.option(
    "--ignore",
    multiple=True,
    metavar="PATTERN",
    help="Don't validate these files. It adds to .muster-validate-ignore, and is written as in .gitignore.",
)


_OPTIONS = (
    click.option(
        "--code",
        default=".",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False),
        help="The control repo: the folder with manifests/ or environment.conf.  [default: this folder]",
    ),
    click.option("--modulepath", default="", metavar="A:B", callback=_folders, help="More folders of modules."),
    click.option(
        "--environment", default=DEFAULT_ENVIRONMENT, metavar="NAME", show_default=True, help="Sets $environment."
    ),
    puppet_option(f"The version of Puppet that the code is for; OpenVox is 8.  [default: {DEFAULT_VERSION}]"),
    click.option("--strict", is_flag=True, help=f"The same as --puppet {STRICT_VERSION}."),
    click.option(
        "--hiera-config",
        metavar="FILE",
        type=click.Path(exists=True, dir_okay=False),
        help="The hiera.yaml of the global layer.",
    ),
    click.option(
        "--server-name", default=DEFAULT_SERVER_NAME, metavar="HOST", show_default=True, help="Sets $servername."
    ),
    click.option("--server-ip", default="", metavar="ADDRESS", help="Sets $serverip."),
)


def code_options(command: Command) -> Command:
    """Adds the options, and hands them to the command as one argument, `code`."""

    @functools.wraps(command)
    def with_code(
        code: str,
        modulepath: tuple[str, ...],
        environment: str,
        puppet: int | None,
        strict: bool,
        hiera_config: str | None,
        server_name: str,
        server_ip: str,
        **rest: Any,
    ) -> None:
        hiera_config = hiera_config and os.path.abspath(hiera_config)
        try:
            version = chosen_version(puppet, strict)
            check_server(server_name, server_ip)
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        chosen = Code(
            os.path.abspath(code),
            modulepath,
            environment,
            version,
            hiera_config,
            puppet_is_chosen=bool(puppet or strict),
            server_name=server_name,
            server_ip=server_ip,
        )
        command(code=chosen, **rest)

    decorated: Command = with_code
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def show_messages(messages: Iterable[tuple[str, str]], prefix: str = "") -> None:
    """Prints what the code logged, from notices up."""
    for level, text in messages:
        if level not in ("debug", "info"):
            click.echo(f"{prefix}{'Error' if level == 'err' else level.capitalize()}: {text}", err=True)
