"""What the rows of PuppetDB's entities are made from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from muster_model.catalog import CatalogDocument, ResourceDocument

Row = dict[str, Any]
"""One row of an entity or of an answer, as PuppetDB's JSON has it. A query names its fields by text."""
Known = Mapping[str, Any]
"""The values that the query requires of some fields, and under keys such as `end_time >=` the bounds that it sets.
A source may use them to make fewer rows."""


class Source(ABC):
    """All that is known of a fleet's active nodes. Secrets are hidden in it, since any node's code may ask."""

    @abstractmethod
    def nodes(self, known: Known) -> Iterable[Row]:
        """The rows of `nodes`, in order of name."""

    @abstractmethod
    def facts(self, known: Known) -> Iterator[tuple[Row, Row]]:
        """Each row of `nodes` with the node's facts, among which PuppetDB has the trusted data."""

    @abstractmethod
    def environments(self) -> Iterable[str]: ...

    @abstractmethod
    def resources(self, known: Known) -> Iterator[Row]: ...

    @abstractmethod
    def catalogs(self, known: Known) -> Iterator[Row]:
        """The rows of `catalogs`, without resources and edges."""

    @abstractmethod
    def catalog(self, node: str) -> CatalogDocument: ...

    @abstractmethod
    def reports(self, known: Known) -> Iterator[Row]:
        """The rows of `reports`, without events, metrics and logs."""

    @abstractmethod
    def whole_report(self, row: Row) -> Row: ...

    @abstractmethod
    def events(self, known: Known) -> Iterator[Row]: ...

    def count_resources(self, known: Known) -> int:
        """For a query that fixes nothing but certname and environment. A source may know a quicker way."""
        return sum(all(row[field] == known[field] for field in known) for row in self.resources(known))


def owner(node: Row) -> Row:
    """The fields by which other entities name a row of `nodes`."""
    return {"certname": node["certname"], "environment": node["facts_environment"]}


def resource_row(node: Row, resource: ResourceDocument, *, exported: bool) -> Row:
    fields = {key: resource.get(key) for key in ("type", "title", "tags", "file", "line", "parameters")}
    return {**owner(node), **fields, "exported": exported}


def trusted_data(name: str, extensions: Mapping[str, Any]) -> Row:
    hostname, _, domain = name.partition(".")
    return {
        "certname": name,
        "hostname": hostname,
        "domain": domain or None,
        "authenticated": "remote",
        "extensions": extensions,
        "external": {},
    }


def expanded(href: str, data: list[Row]) -> Row:
    return {"href": f"/pdb/query/v4/{href}", "data": data}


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
