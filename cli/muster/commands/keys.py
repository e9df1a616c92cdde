"""`muster keys`: rotates the fleet's keys, and shows who still holds an old one."""

from typing import TYPE_CHECKING, Any, Final

import click

from muster.errors import CommandError
from muster.operator.options import DefaultListGroup, Duration, with_client
from muster_model.wording import some_names

if TYPE_CHECKING:
    from muster.operator.client import Client
    from muster.output.console import Output

KEYS: Final = ("ca", "orchestrator", "storage", "pool")
POLL_SECONDS: Final = 2.0
AFTER_RETIRING: Final = "Make a new backup now: an earlier one holds only the old keys."
AFTER_THE_CA: Final = "Replace the CA in each operator.toml, browser and Prometheus with what `muster keys ca` prints."


@click.group(cls=DefaultListGroup)
def command() -> None:
    """Rotate the CA, the orchestrator's keys, the storage key and the pool secret, while the fleet runs."""


@command.command("list")
@click.option("--holders", is_flag=True, help="List everything that has yet to follow, one a line.")
@with_client
def list_keys(client: "Client", output: "Output", holders: bool) -> None:
    """Show how far each key's rotation has got, and who has yet to follow."""
    status = client.get("/keys")
    if holders:
        listed = [{"key": key["key"], **holder} for key in status["keys"] for holder in key["holders"]]
        output.listing("holders", listed, {"key": "key", "role": "role", "name": "name"})
    else:
        _show(output, status)


@command.command()
@click.argument("keys", nargs=-1, required=True, type=click.Choice([*KEYS, "all"]))
@click.option("--force", is_flag=True, help="Put a new CA to use although some nodes or gateways can't follow.")
@click.option("--wait", type=Duration(), default="5m", show_default=True, help="For the new keys to come into use.")
@with_client
def rotate(client: "Client", output: "Output", keys: tuple[str, ...], force: bool, wait: float) -> None:
    """Make new keys, and put them to use. The old ones work until `muster keys retire`.

    The orchestrator carries on if this is interrupted, and running it again makes no further keys.
    """
    import time

    chosen, deadline = _chosen(keys), time.monotonic() + wait
    status = client.post("/keys/rotate", {"keys": chosen, "force": force})
    while (waiting := _unfinished(status, chosen)) and time.monotonic() < deadline:
        output.progress(f"Waiting for {_names(waiting)}")
        time.sleep(POLL_SECONDS)
        status = client.get("/keys")
    output.progress("")
    _show(output, status)
    if waiting:
        output.note(f"The rotation still waits for {_names(waiting)}, and goes on by itself.")
        raise click.exceptions.Exit(1)
    output.line("\nThe new keys are in use. When nobody holds an old one, run `muster keys retire`.")


@command.command()
@click.argument("keys", nargs=-1, type=click.Choice([*KEYS, "all"]))
@click.option("--force", is_flag=True, help="Do not wait for nodes, gateways, or replicas that are off.")
@with_client
def retire(client: "Client", output: "Output", keys: tuple[str, ...], force: bool) -> None:
    """Forget the old keys, by default of every rotation that is under way."""
    chosen = _chosen(keys or ("all",))
    rotating = [key["key"] for key in client.get("/keys")["keys"] if key["key"] in chosen and key["stage"] != "steady"]
    if not rotating:
        raise CommandError("There is no old key to retire. `muster keys rotate` starts a rotation.")
    _show(output, client.post("/keys/retire", {"keys": rotating, "force": force}))
    output.line(f"\n{AFTER_RETIRING}")
    if "ca" in rotating:
        output.line(AFTER_THE_CA)


@command.command()
@with_client
def ca(client: "Client", output: "Output") -> None:
    """Print the certificates of the CAs that the fleet trusts now, in PEM."""
    trusted = client.get("/keys")["ca"]
    output.document({"ca": trusted})
    output.line(trusted.rstrip())


def _chosen(keys: tuple[str, ...]) -> list[str]:
    return list(KEYS if "all" in keys else keys)


def _unfinished(status: dict[str, Any], chosen: list[str]) -> list[dict[str, Any]]:
    """The keys that are not in use yet, or that something essential still has to follow."""
    rotating = [key for key in status["keys"] if key["key"] in chosen and key["stage"] != "steady"]
    return [key for key in rotating if key["stage"] == "staged" or any(each["essential"] for each in key["holders"])]


def _names(keys: list[dict[str, Any]]) -> str:
    names = (each["name"] for key in keys for each in key["holders"] if each["essential"] or key["stage"] == "staged")
    return some_names(list(dict.fromkeys(names)) or ["the orchestrator"])


def _show(output: "Output", status: dict[str, Any]) -> None:
    from muster.output.console import Column, ago

    columns: dict[str, Column] = {
        "key": "key",
        "stage": "stage",
        "since": lambda key: key["changed_at"] and ago(key["changed_at"]),
        "yet to follow": lambda key: some_names([each["name"] for each in key["holders"]]) if key["holders"] else "",
    }
    output.listing("keys", status["keys"], columns)
