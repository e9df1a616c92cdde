"""How an expected fault ends a command: with a message and exit status 1, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

import click


class CommandError(click.ClickException):
    """A failure that ends the command with its text and exit status 1."""


@contextmanager
def fleet_errors() -> Iterator[None]:
    """An expected fault of a service, or of the file system, ends the command with its message."""
    from muster_proto.errors import FleetError

    try:
        yield
    except FleetError as error:
        raise CommandError(str(error)) from None
    except OSError as error:
        raise CommandError(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from None


@contextmanager
def reported_errors() -> Iterator[None]:
    """A fault in the user's code or data ends the command with its message and status 1."""
    from muster_language import PuppetError

    try:
        yield
    except PuppetError as error:
        click.echo(str(error), err=True)
        raise click.exceptions.Exit(1) from None
