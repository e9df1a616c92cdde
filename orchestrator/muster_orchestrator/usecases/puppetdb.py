"""Answers as PuppetDB would: its queries, and its counts of nodes and resources."""

from typing import Any

from muster_orchestrator.puppetdb import endpoints
from muster_orchestrator.puppetdb.source import StoredSource
from muster_orchestrator.service import Orchestrator


def answer_call(service: Orchestrator, path: str, parameters: dict[str, Any]) -> tuple[Any, int | None]:
    """The answer, with the number of rows before paging if that was asked for."""
    with service.context.database.read() as connection:
        return endpoints.answer_call(StoredSource(connection, service.context.cipher), path, parameters)


def count_nodes(service: Orchestrator) -> int:
    with service.context.database.read() as connection:
        return len(StoredSource(connection, service.context.cipher).nodes({}))


def count_resources(service: Orchestrator) -> int:
    with service.context.database.read() as connection:
        return StoredSource(connection, service.context.cipher).count_resources({})
