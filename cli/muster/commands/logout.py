"""`muster logout`: end your sign-in."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from muster.operator.options import with_client

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output


@click.command()
@with_client
def command(client: "Client", output: "Output") -> None:
    """Revoke the token that `muster login` got, and forget it."""
    from muster.errors import CommandError
    from muster.operator.client import Unrecognised
    from muster.operator.sign_ins import forget_token

    if client.config.token:
        raise CommandError("Your settings have a token, so you are not signed in. See `muster tokens revoke`.")
    with suppress(Unrecognised):
        client.delete("/sign-in")
    forget_token(client.config.url)
    output.document({"signed_in": False})
    output.line("Signed out.")
