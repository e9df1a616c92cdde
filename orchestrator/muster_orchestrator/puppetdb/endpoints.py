"""Turns a call of PuppetDB's v4 API into a query, and the query's rows into its answer."""

from collections import Counter
from typing import Any, Final

import orjson

from muster_model.puppetdb.queries import PAGING, read_query
from muster_orchestrator.puppetdb.answers import Planner, answer
from muster_orchestrator.puppetdb.entities.facts import fact_names
from muster_orchestrator.puppetdb.relations import Row, View
from muster_proto.errors import NotFound, Refused

_PARAMETERS: Final = ("query", "include_total", "pretty", "timeout", "origin", *PAGING)
_SUBJECTS: Final = {
    "certname": ["certname"],
    "containing_class": ["containing_class"],
    "resource": ["resource_type", "resource_title"],
}
_COUNTED: Final = {"successes": "success", "failures": "failure", "noops": "noop", "skips": "skipped"}


def answer_call(view: View, path: str, parameters: Row) -> tuple[Any, int | None]:
    """The answer, with the number of rows before paging if that was asked for. `path` is what follows `v4/`."""
    allowed = {"event-counts": ("query", "summarize_by", "count_by"), "fact-names": ()}.get(path, _PARAMETERS)
    if unknown := sorted(parameters.keys() - set(allowed)):
        raise Refused(f"muster does not take the parameter {unknown[0][:100]!r} here")
    if "\0" in path:
        raise Refused("A path may hold no NUL")
    given = parameters.get("query")
    query = given and read_query(given if isinstance(given, str) else orjson.dumps(given).decode())
    if path == "event-counts":
        return _event_counts(view, query, parameters), None
    if path == "fact-names":
        return fact_names(view), None
    paging = [_paging(name, parameters[name]) for name in PAGING if name in parameters]
    if not path:
        if not query:
            raise Refused("This needs a query, in PQL or as an AST that starts with `from`")
        plan, single = Planner(view).plan([*query, *paging]), None
    else:
        entity, fixed, single = _route(path)
        plan = Planner(view).plan(["from", entity, *_narrowed(query, fixed), *paging])
    rows = plan.rows()
    if single is None:
        return rows, plan.total() if parameters.get("include_total") in (True, "true") else None
    if not rows:
        raise NotFound(f"There is nothing at {path[:300]!r}")
    return (rows[0][single]["data"] or []) if single else rows[0], None


def _route(path: str) -> tuple[str, dict[str, str], str | None]:
    """The entity, the fields that the path fixes, and whether the answer is one row ("") or one part of it."""
    match path.split("/"):
        case [entity]:
            return entity.replace("-", "_"), {}, None
        case ["nodes" | "catalogs" | "factsets" as entity, name]:
            return entity, {"certname": name}, ""
        case ["environments", name]:
            return "environments", {"name": name}, ""
        case ["reports", report, "metrics" | "logs" as part]:
            return "reports", {"hash": report}, part
        case ["reports", report, "events"]:
            return "events", {"report": report}, None
        case ["nodes" | "catalogs" | "factsets" | "environments" as owner, name, *rest]:
            entity, fixed, single = _route("/".join(rest))
            if single is None:
                return entity, fixed | {"environment" if owner == "environments" else "certname": name}, None
        case ["facts" | "resources" as entity, first, *rest]:
            keys = ("name", "value") if entity == "facts" else ("type", "title")
            return entity, {keys[0]: first} | ({keys[1]: "/".join(rest)} if rest else {}), None
    raise Refused(f"muster does not answer at {path[:300]!r}")


def _narrowed(query: Any, fixed: dict[str, str]) -> list[Any]:
    conditions: list[Any] = [["=", field, value] for field, value in fixed.items()]
    match query:
        case ["extract", columns, *rest]:
            groups = [part for part in rest if isinstance(part, list) and part[:1] == ["group_by"]]
            conditions += [part for part in rest if part not in groups]
            return [["extract", columns, *([["and", *conditions]] if conditions else []), *groups]]
        case [*_]:
            conditions += [query] if query else []
    return [["and", *conditions]] if conditions else []


def _paging(name: str, value: Any) -> list[Any]:
    try:
        value = orjson.loads(value) if isinstance(value, str) else value
        if name == "order_by":
            return [name, [[key["field"], key.get("order", "asc").lower()] for key in value]]
    except (ValueError, TypeError, KeyError, AttributeError):
        wanted = 'a list such as [{"field": "certname", "order": "desc"}]' if name == "order_by" else "a number"
        raise Refused(f"{name} must be {wanted}") from None
    return [name, value]


def _event_counts(view: View, query: Any, parameters: Row) -> list[Row]:
    kind, unit = str(parameters.get("summarize_by")), parameters.get("count_by", "resource")
    if kind not in _SUBJECTS or unit not in ("resource", "certname"):
        raise Refused(f"summarize_by must be one of {', '.join(_SUBJECTS)}, and count_by resource or certname")
    if query and query[0] == "extract":
        raise Refused("muster can't extract fields of event counts")
    subject = _SUBJECTS[kind]
    fields = list(dict.fromkeys([*subject, "status", "certname"]))
    grouping = ["extract", [*fields, ["function", "count"]], *_narrowed(query, {}), ["group_by", *fields]]
    counts: dict[tuple[Any, ...], Counter[str]] = {}
    for row in answer(view, ["from", "events", grouping]):
        tally = counts.setdefault(tuple(row[field] for field in subject), Counter())
        tally[row["status"]] += 1 if unit == "certname" else row["count"]
    return [
        {
            "subject_type": kind,
            "subject": dict(zip(("type", "title")[-len(key) :], key, strict=True)),
            **{name: tally[status] for name, status in _COUNTED.items()},
        }
        for key, tally in counts.items()
    ]
