"""What a query extracts: fields, and the functions of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.paths import MISSING
from muster_orchestrator.puppetdb.formats import format_number, format_time
from muster_orchestrator.puppetdb.relations import Field, Relation
from muster_orchestrator.puppetdb.values import Kind, is_number, moment_of, rank

AGGREGATES: Final = ("count", "sum", "avg", "min", "max")
_NUMERIC: Final = (Kind.NUMBER, Kind.VALUE, Kind.JSON)
_ORDERED: Final = (Kind.TEXT, Kind.TIME)


@dataclass(frozen=True)
class Column:
    """One key of an answer's rows."""

    name: str
    field: Field
    aggregate: str | None = None

    def fold(self, weighted: Sequence[tuple[Any, int]]) -> Any:
        """The function's result for a group, given its values, each with the number of rows that have it."""
        if self.aggregate == "count":
            return sum(rows for value, rows in weighted if value is not MISSING)
        is_numeric = self.field.kind in _NUMERIC
        taken = [
            (value, rows) for value, rows in weighted if (is_number(value) if is_numeric else value is not MISSING)
        ]
        if not taken:
            return MISSING
        if self.aggregate in ("min", "max"):
            return (min if self.aggregate == "min" else max)((value for value, _ in taken), key=rank)
        terms = [value * rows for value, rows in taken]
        total = sum(terms) if all(isinstance(term, int) for term in terms) else math.fsum(terms)
        if self.aggregate == "avg":
            return total / sum(rows for _, rows in taken)
        # JSON's integers end at 64 bits.
        return total if abs(total) < 2**63 else float(total)


def column_of(relation: Relation, named: Any) -> Column:
    match named:
        case str():
            return Column(named, relation.resolve(named))
        case ["function", "count"]:
            return Column("count", Field.constant(Kind.BOOLEAN, True), "count")
        case ["function", "to_string", str(name), str(form)]:
            return Column("to_string", _formatted(relation.resolve(name), name, form))
        case ["function", str(function), str(name)] if function in AGGREGATES:
            field = relation.resolve(name)
            if function != "count" and field.kind not in (*_NUMERIC, *(_ORDERED if function in ("min", "max") else ())):
                raise Refused(f"The function {function} takes numbers, and {name[:100]} holds other values")
            return Column(function, field, function)
        case ["function", "to_string", *_]:
            raise Refused("The function to_string takes a field and a format")
        case ["function", str(function), *_] if function in AGGREGATES:
            raise Refused(f"The function {function} takes one field")
        case ["function", str(function), *_]:
            raise Refused(f"There is no function {function[:100]!r}. There are: {', '.join(AGGREGATES)}, to_string")
    raise unsupported(named)


def _formatted(field: Field, name: str, form: str) -> Field:
    if field.kind is Kind.TIME:
        return field.derive(Kind.TEXT, lambda at: None if at is MISSING else format_time(moment_of(at), form))
    if field.kind in _NUMERIC:
        return field.derive(Kind.TEXT, lambda value: format_number(value, form) if is_number(value) else None)
    raise Refused(f"The function to_string takes times and numbers, and {name[:100]} holds other values")
