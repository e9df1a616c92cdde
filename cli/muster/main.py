"""The `muster` command, which loads only the subcommand that it runs."""

import importlib
import os

import click

from muster import commands


class Subcommands(click.Group):
    """A click group whose subcommands are the modules of `muster.commands`, each imported when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = os.listdir(commands.__path__[0])
        modules = (name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] != "_")
        return sorted(name.replace("_", "-") for name in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, _summary(name)) for name in self.list_commands(ctx)])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in ("muster_gateway", "muster_orchestrator", "muster_worker"):
                raise
            raise click.ClickException("This needs all of muster, and only the agent's package is installed") from None


def _summary(name: str) -> str:
    """What the first line of a subcommand's module says of it, which is read without importing the module."""
    path = os.path.join(commands.__path__[0], f"{name.replace('-', '_')}.py")
    with open(path, encoding="utf-8") as module:
        summary = module.readline().partition(": ")[2].rstrip('"\n')
    return summary[:1].upper() + summary[1:]


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="muster")
def main() -> None:
    """Keep a fleet in the state that a Puppet control repo describes."""
