"""The option that says where this machine's runs keep their state."""

import os

import click


def _default() -> str:
    if os.geteuid() == 0:
        return "/var/lib/muster"
    return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "muster")


vardir_option = click.option(
    "--vardir",
    metavar="DIR",
    type=click.Path(file_okay=False, resolve_path=True),
    default=_default,
    help="Where runs keep their state and backups.  [default: /var/lib/muster for root, else ~/.local/state/muster]",
)
