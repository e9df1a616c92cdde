"""The one filter by which a limited role reads the database.

Each statement is given a common table expression for every table that it names, under that table's own name. So a
join, a subquery or a count finds only the rows that are in sight, whoever wrote it. A table with no rule here is empty.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Final

from sqlalchemy import (
    ColumnElement,
    Connection,
    Dialect,
    Select,
    TableClause,
    Text,
    column,
    event,
    exists,
    false,
    literal_column,
    select,
    table,
)

from muster_orchestrator.store.database import Database, given_rows
from muster_orchestrator.store.tables import metadata

_WORD: Final = re.compile(r"\w+")
_SHARED: Final = frozenset(
    {
        *("counters", "topics", "export_types", "workers", "live_groups", "group_versions", "confined_environments"),
        *("snapshots", "blobs", "blob_pieces", "file_reads", "bundles", "listings", "resource_names"),
    }
)
"""They tell of no node, or hold content that is reached only from a row that is in sight."""
_OF_NODES: Final = frozenset(
    {
        *("factsets", "fact_groups", "catalogs", "node_bundles", "unconverted", "exports", "collectors", "reports"),
        *("last_changes", "drifts", "pins", "branch_pins", "job_nodes", "action_output", "plan_nodes", "bucket_files"),
    }
)
_OF_CODE: Final = (
    "deploy",
    "rollback",
    "plan",
    "remove environment",
    "ask approval",
    "approve change",
    "reject change",
)
_OF_ONE_NODE: Final = ("retire", "fetch backup", "delete backup")
"""These two list entries of the audit log, by what their subject is."""


@dataclass(frozen=True)
class Sight:
    """A part of the fleet."""

    nodes: frozenset[str]
    environments: frozenset[str] = frozenset()
    """Those whose deploys, plans and pushes it has."""
    role: str = ""
    """It has the schedules and the runs of runbooks that were made under these roles."""


class NarrowedDatabase(Database):
    """A database as seen with one sight. Whoever writes must have checked what they may change."""

    def __init__(self, whole: Database, sight: Sight) -> None:
        vars(self).update(vars(whole))
        self._whole = whole
        self._sight = sight

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._whole.read() as connection, narrowed(connection, self._sight):
            yield connection


@contextmanager
def narrowed(connection: Connection, sight: Sight | None) -> Iterator[None]:
    """Within the block, what the connection selects is in sight. None stands for the whole fleet."""
    if sight is None:
        yield
        return
    rules = _rules_for(connection.dialect, sight.environments, sight.role)
    listed = given_rows(connection, [Text()], [(name,) for name in sorted(sight.nodes)])
    first = f"nodes_in_sight AS MATERIALIZED ({rules.sql(select(listed.c[0].label('name')))})"

    def narrow(_: Connection, __: object, statement: str, parameters: object, *___: object) -> tuple[str, object]:
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            return statement, parameters
        named = sorted(metadata.tables.keys() & set(_WORD.findall(statement)) - _SHARED)
        return f"WITH {', '.join([first, *map(rules.definition, named)])} {statement}", parameters

    event.listen(connection, "before_cursor_execute", narrow, retval=True)
    try:
        yield
    finally:
        event.remove(connection, "before_cursor_execute", narrow)


class _Rules:
    """Says which rows of each table are in a sight, given its nodes as the table `nodes_in_sight`."""

    def __init__(self, dialect: Dialect, environments: frozenset[str], role: str) -> None:
        self._dialect = dialect
        self._environments = sorted(environments)
        self._role = role
        self._nodes: Select[Any] = select(table("nodes_in_sight", column("name")))
        self.definition = cache(self._define)

    def _define(self, name: str) -> str:
        whole = self._whole(name)
        rows: Select[Any] = select(literal_column("*")).select_from(whole).where(self._rule(whole))
        return f"{name} AS NOT MATERIALIZED ({self.sql(rows)})"

    def sql(self, statement: Select[Any]) -> str:
        return str(statement.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))

    def _whole(self, name: str) -> TableClause:
        """A name with its schema always means the table itself."""
        columns = (column(each.name, each.type) for each in metadata.tables[name].c)
        return table(name, *columns, schema=self._dialect.default_schema_name)

    def _ids(self, name: str) -> Select[Any]:
        whole = self._whole(name)
        return select(whole.c.id).where(self._rule(whole))

    def _rule(self, rows: TableClause) -> ColumnElement[bool]:
        own = rows.c
        match rows.name:
            case name if name in _OF_NODES:
                return own.node.in_(self._nodes)
            case "nodes":
                return own.name.in_(self._nodes)
            case "freezes":
                return own.node.in_(self._nodes) | (own.node == "*")
            case "environments":
                applied = self._whole("catalogs").c
                return own.name.in_(self._environments) | own.name.in_(
                    select(applied.environment).where(applied.node.in_(self._nodes))
                )
            case "deploys" | "plans" | "pushes" | "protections":
                return own.environment.in_(self._environments)
            case "approvals":
                return (own.environment.in_(self._environments) & own.kind.not_in(("pin", "unpin"))) | (
                    own.role == self._role
                )
            case "jobs":
                members = self._whole("job_nodes").c
                any_node = exists().where(members.job == own.id)
                is_all_seen = any_node & ~any_node.where(members.node.not_in(self._nodes))
                return (own.deploy.is_(None) & is_all_seen) | own.deploy.in_(self._ids("deploys"))
            case "job_actions" | "action_results":
                jobs = self._whole("jobs")
                return exists().where(jobs.c.id == own.job, self._rule(jobs))
            case "schedules" | "runbook_runs":
                return own.role == self._role
            case "runbook_entries":
                return own.run.in_(self._ids("runbook_runs"))
            case "audit":
                of_job: ColumnElement[bool] = own.detail["job"].as_integer().in_(self._ids("jobs"))
                of_node = own.action.in_(_OF_ONE_NODE) & own.subject.in_(self._nodes)
                return of_job | of_node | (own.action.in_(_OF_CODE) & own.subject.in_(self._environments))
        return false()


_rules_for: Final = lru_cache(256)(_Rules)
