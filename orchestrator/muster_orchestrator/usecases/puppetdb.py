"""Answers queries, and PuppetDB's routes and counts."""

from typing import Any

from typing_extensions import TypedDict

from muster_model.puppetdb.queries import read_query
from muster_orchestrator.puppetdb import endpoints
from muster_orchestrator.puppetdb.answers import answer
from muster_orchestrator.puppetdb.relations import View
from muster_orchestrator.service import Orchestrator


class QueryRows(TypedDict):
    """The answer to a query, as PuppetDB would give it."""

    rows: list[dict[str, Any]]


def answer_text(service: Orchestrator, text: str) -> QueryRows:
    with service.context.database.read() as connection:
        return {"rows": answer(View(connection, service.context.cipher), read_query(text))}


def answer_call(service: Orchestrator, path: str, parameters: dict[str, Any]) -> tuple[Any, int | None]:
    """The answer, with the number of rows before paging if that was asked for."""
    with service.context.database.read() as connection:
        return endpoints.answer_call(View(connection, service.context.cipher), path, parameters)


def count_nodes(service: Orchestrator) -> int:
    return int(answer_text(service, "nodes[count()] {}")["rows"][0]["count"])


def count_resources(service: Orchestrator) -> int:
    return int(answer_text(service, "resources[count()] {}")["rows"][0]["count"])
