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

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in ("muster_gateway", "muster_orchestrator", "muster_worker"):
                raise
            raise click.ClickException("This needs all of muster, and only the agent's package is installed") from None


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="muster")
def main() -> None:
    """Keep a fleet in the state that a Puppet control repo describes."""
