"""`muster login`: sign in through the fleet's OpenID Connect provider."""

from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from muster.errors import CommandError

if TYPE_CHECKING:
    from muster.operator.client import Client, Record


@click.command()
@click.argument("url", required=False)
@click.option("--ca", type=click.File(errors="replace"), help="With URL: the CA of its certificate, in PEM.")
@click.option("--config", envvar="MUSTER_CONFIG", type=click.Path(path_type=Path), help="The fleet's operator.toml.")
def command(url: str | None, ca: TextIO | None, config: Path | None) -> None:
    """Print an address to open in any browser, and ask for the code that it ends with.

    The first time, give the dashboard's URL, and it writes your operator.toml.
    """
    from contextlib import closing

    import tomli_w

    from muster.operator.client import DEFAULT_FILES, Client, ClientSettings, read_settings
    from muster.operator.sign_ins import save_file, save_token
    from muster.output.console import ago, printable

    path = config or Path(DEFAULT_FILES[0]).expanduser()
    is_first = bool(url) and not path.exists()
    settings = ClientSettings(url, ca=ca.read() if ca else "") if url and is_first else read_settings(config)
    if url and url.rstrip("/") != settings.url.rstrip("/"):
        raise CommandError(f"{path} is for {settings.url}. For another fleet, name a new file with --config.")
    if settings.token:
        raise CommandError("Your settings have a token, which wins over a sign-in. Take it out, or use another file.")
    with closing(Client(settings)) as client:
        made = _sign_in(client)
    if is_first:
        save_file(path, tomli_w.dumps({"url": settings.url, "ca": settings.ca}, multiline_strings=True))
    save_token(settings.url, made["token"])
    click.echo(printable(f"Signed in as {made['name']} ({made['role']}). It ends {ago(made['expires_at'])}."))


def _sign_in(client: "Client") -> "Record":
    import secrets

    from authlib.oauth2.rfc7636 import create_s256_code_challenge

    from muster.operator.client import Denied
    from muster.output.console import printable

    verifier = secrets.token_urlsafe(32)
    challenge = create_s256_code_challenge(verifier)
    start = printable(client.get("/sign-in")["url"])
    click.echo(f"Open this in a browser, on any machine:\n\n  {start}?challenge={challenge}\n")
    while True:
        try:
            return client.post("/sign-in", {"code": click.prompt("The code that it shows"), "verifier": verifier})
        except Denied as refusal:
            click.echo(printable(str(refusal)), err=True)
