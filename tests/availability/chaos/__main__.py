"""`make chaos`."""

import math
import os
import random
import shutil
import signal
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import click

from tests.availability.chaos.campaign import run_campaign
from tests.availability.chaos.faults import KINDS
from tests.availability.chaos.runbook import interrupt_a_runbook
from tests.availability.chaos.stage import staged


@click.command()
@click.option("--seed", type=int, default=partial(random.randrange, 10**6))
@click.option("--faults", type=click.IntRange(1, 10_000), default=255, help="Rounded up to as many of each kind.")
def main(seed, faults):
    """Inflicts faults on a fleet of its own, and checks that nothing was lost or wrongly applied.

    After SIGUSR1 it starts no further round of faults, and goes on to the checks.
    """
    enough = threading.Event()
    signal.signal(signal.SIGUSR1, lambda *_: enough.set())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, began = Path(tempfile.mkdtemp(prefix="muster-chaos-")), time.monotonic()
    click.echo(f"Seed {seed}. Unless all holds, the logs stay in {folder}")
    with staged(folder, brokers=3, agents=4) as stage:
        outcome = run_campaign(
            stage, KINDS, math.ceil(faults / len(KINDS)), seed, tell=click.echo, enough=enough.is_set
        )
        click.echo("Killing the workers, an orchestrator and an agent in the middle of a runbook")
        outcome.breaches += interrupt_a_runbook(
            stage.fleet, stage.nodes[1:], folder / "runbook", lambda _, name: stage.fleet.restart(name)
        )
    click.echo(f"\n{outcome.faults.total()} faults in {time.monotonic() - began:.0f} s, load {os.getloadavg()[1]:.1f}")
    for name, figure in {**outcome.faults, **outcome.figures}.items():
        click.echo(f"  {name}: {figure}")
    if outcome.breaches:
        raise click.ClickException("\n".join(outcome.breaches))
    click.echo("Every invariant holds.")
    shutil.rmtree(folder)


main()
