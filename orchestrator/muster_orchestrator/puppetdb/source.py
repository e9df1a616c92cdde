"""What every entity's rows are made from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select

from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Record, fetch_all
from muster_orchestrator.store.tables import catalogs, factsets, nodes, reports

Known = Mapping[str, Any]
"""The values that the query requires of some fields, and under keys such as `end_time >=` the bounds that it sets.
An entity may use them to make fewer rows."""


@dataclass(frozen=True)
class Source:
    connection: Connection
    cipher: ColumnCipher

    def nodes(self, known: Known) -> list[Record]:
        last = (reports.c[name].label(f"report_{name}") for name in ("noop", "catalog", "environment"))
        statement = (
            select(nodes, factsets.c.at.label("facts_at"), catalogs.c.checked_at, *last)
            .add_columns(catalogs.c.digest, catalogs.c.version.label("catalog_version"))
            .outerjoin(factsets, factsets.c.node == nodes.c.name)
            .outerjoin(catalogs, catalogs.c.node == nodes.c.name)
            .outerjoin(reports, reports.c.id == nodes.c.report)
            .where(active, ~nodes.c.expired, factsets.c.at.is_not(None))
        )
        if isinstance(name := known.get("certname"), str):
            statement = statement.where(nodes.c.name == name)
        return fetch_all(self.connection, statement.order_by(nodes.c.name))

    def facts(self, known: Known) -> Iterator[tuple[Record, Record]]:
        """Each node with its facts, among which PuppetDB has the trusted data."""
        for node in self.nodes(known):
            stored = read_facts(self.connection, self.cipher, node["name"])
            hostname, _, domain = node["name"].partition(".")
            trusted = {"certname": node["name"], "hostname": hostname, "domain": domain or None}
            trusted |= {"authenticated": "remote", "extensions": node["extensions"], "external": {}}
            yield node, {**(stored["facts"] if stored else {}), "trusted": trusted}


def time_text(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def moment_of(text: Any) -> datetime | None:
    """A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def owner(node: Record) -> Record:
    return {"certname": node["name"], "environment": node["environment"]}


def expanded(href: str, data: list[Record]) -> Record:
    return {"href": f"/pdb/query/v4/{href}", "data": data}
