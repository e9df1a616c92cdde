"""Checks the fleet as its orchestrator sees it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from muster.doctor.findings import Finding
from muster.errors import CommandError
from muster.operator.client import Client


def check_operator(config: Path | None) -> Iterator[Finding]:
    try:
        with closing(Client.from_file(config)) as client:
            status = client.get("/status")
    except CommandError as problem:
        yield Finding("orchestrator", "failed", problem.message)
        return
    if status["problem"]:
        yield Finding("orchestrator", "failed", status["problem"])
    else:
        yield Finding("orchestrator", "ok", f"{client.url} is ready")
    if status["workers"]:
        yield Finding("workers", "ok", f"{status['workers']:,} present")
    else:
        yield Finding("workers", "warning", "None is present, so no catalog can be compiled")
    if dead := status["queues"].get("dead-letters"):
        yield Finding("queues", "warning", f"Dead letters: {dead:,}. `muster dead-letters` says why.")
    if pushes := status.get("undeployed_pushes"):
        yield Finding("pushes", "warning", f"Branches not deployed: {len(pushes):,}. `muster pushes` says why.")
