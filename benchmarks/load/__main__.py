"""`make load`."""

import resource
import signal
import sys
import threading

import click

from benchmarks.load.actions import actions
from benchmarks.load.crowd import crowd
from benchmarks.load.deploy import deploy_to_all
from benchmarks.load.files import serve_files
from benchmarks.load.herd import herd, herd_at_gateway
from benchmarks.load.ingestion import ingest
from benchmarks.load.rig import BROKER_DISK_MB, rigged
from benchmarks.load.soak import SMALL_BUFFERS, soak
from benchmarks.load.store import measure_store
from benchmarks.load.watchdog import guarded

PARTS = ("store", "ingestion", "files", "deploy", "crowd", "actions", "herd", "gateway", "soak")
SHARED_BUFFERS_MB = 150
"""PostgreSQL's. Like the broker's tmpfs, they have a fixed size and belong to no one process."""
STACK_BYTES = 2**19
"""pika starts a thread for each connection that it opens, and hundreds of the usual 8 MB stacks would pass the cap."""


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--large", type=click.IntRange(5, 1000), default=100, help="Nodes in ingestion, with 60 reports each.")
@click.option("--connected", type=click.IntRange(1, 15_000), default=2000, help="Nodes connected at once.")
@click.option("--herd", "asking", type=click.IntRange(1, 15_000), default=250, help="Agents that ask at once.")
@click.option("--gateway", type=click.IntRange(1, 100_000), default=300, help="Nodes that ask through a gateway.")
@click.option("--nodes", type=click.IntRange(2, 15_000), default=500, help="Nodes for the deploy and the command.")
@click.option("--cap", type=click.IntRange(4096, 8000), default=8000, help="MB of memory for the whole run.")
@click.option("--minutes", type=click.IntRange(1, 1440), default=20, help="Of the soak.")
def main(
    parts: tuple[str, ...], large: int, connected: int, asking: int, gateway: int, nodes: int, cap: int, minutes: int
) -> None:
    """Measures each part on a fleet of its own, and fails if any falls short."""
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.stack_size(STACK_BYTES)
    _allow_files(max(connected, nodes) + 2000)
    shortfalls, figures = [], {}
    for part in parts or PARTS:
        if part == "store":
            with guarded(cap - SHARED_BUFFERS_MB):
                rows, short = measure_store()
            figures |= rows
            shortfalls += short
            continue
        with (
            guarded(cap - BROKER_DISK_MB - SHARED_BUFFERS_MB),
            rigged(**(SMALL_BUFFERS if part == "soak" else {})) as rig,
        ):
            if part == "ingestion":
                ingest(rig, large)
            elif part == "files":
                serve_files(rig)
            elif part == "deploy":
                deploy_to_all(rig, nodes)
            elif part == "soak":
                soak(rig, minutes)
            elif part == "crowd":
                crowd(rig, connected)
            elif part == "actions":
                actions(rig, nodes)
            elif part == "gateway":
                herd_at_gateway(rig, gateway)
            else:
                herd(rig, asking, connected)
            shortfalls += rig.shortfalls
            figures |= rig.figures
    _show_table(figures)
    if shortfalls:
        raise click.ClickException("; ".join(shortfalls))


def _show_table(figures: dict[str, str]) -> None:
    if figures:
        print("\n| Measure, on PostgreSQL | Measured |\n|---|---|")
    for measure, figure in figures.items():
        print(f"| {measure} | {figure} |")


def _allow_files(needed: int) -> None:
    """The services inherit it. The broker closes the files of idle queues to stay within it."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < needed:
        raise click.ClickException(f"This needs {needed} open files, and the hard limit is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * needed, hard), hard))


main()
