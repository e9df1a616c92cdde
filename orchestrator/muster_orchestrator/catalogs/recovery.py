"""The list of catalogs that the orchestrator needs and no node will bring, so that a worker must compile them again."""

from collections.abc import Sequence
from typing import Final

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from muster_orchestrator.store.tasks import add_task

RECOVERY_TASK: Final = "recover catalogs"


class Recovery(Struct, frozen=True):
    """Catalogs of one version of the code."""

    environment: str
    version: str
    nodes: Sequence[str]
    digest: str | None = None
    """Of the catalog that the one node holds. Without it, the nodes have yet to ask for this code."""
    at: float = 0.0
    """When a worker found that the node holds it."""
    state_number: int = 0
    groups: str = ""
    """The version of the node groups that it holds it under."""


def queue_recovery(connection: Connection, recovery: Recovery) -> None:
    add_task(connection, RECOVERY_TASK, msgspec.to_builtins(recovery))
