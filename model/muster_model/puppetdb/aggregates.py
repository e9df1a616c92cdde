"""`group by`, and the functions that give one value for a group of rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Final

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.fields import comparable, getter
from muster_model.puppetdb.source import Row

FUNCTIONS: Final = ("count", "sum", "avg", "min", "max")


@dataclass
class _Totals:
    """What the functions need to know of one field's values in one group."""

    count: int = 0
    sum: float = 0
    min: float | None = None
    max: float | None = None

    def add(self, number: float) -> None:
        self.count += 1
        self.sum += number
        self.min = number if self.min is None else min(self.min, number)
        self.max = number if self.max is None else max(self.max, number)

    def result(self, function: str) -> float | None:
        if function == "count":
            return self.count
        if not self.count:
            return None
        # JSON's integers end at 64 bits.
        total = self.sum if abs(self.sum) < 2**63 else float(self.sum)
        return {"sum": total, "avg": total / self.count, "min": self.min, "max": self.max}[function]


def column_name(column: Any) -> str:
    """A column's key in the answer."""
    match column:
        case str():
            return column
        case ["function", str(name), *_] if name in FUNCTIONS:
            return name
        case ["function", str(name), *_]:
            raise Refused(f"muster cannot answer the function {name[:100]!r}. It has: {', '.join(FUNCTIONS)}")
    raise unsupported(column)


def grouped(entity: str, rows: Iterable[Row], columns: list[Any], groups: list[Any]) -> list[Row]:
    """One row for each distinct value of the fields in `groups`, or one in all if there are none."""
    names = list(map(column_name, columns))
    keys = {column_name(field): getter(entity, field) for field in groups}
    operands = {}
    for name, column in zip(names, columns, strict=True):
        if name in operands:
            raise Refused(f"muster cannot answer a query that calls {name} twice")
        if not isinstance(column, str):
            operands[name] = _operand(entity, column)
        elif column not in keys:
            raise Refused(f"The field {column[:100]!r} must be in `group by`, or else inside a function")
    found: dict[bytes, tuple[Row, dict[str, _Totals]]] = {}

    def totals_of(values: Row) -> dict[str, _Totals]:
        key = comparable(values)
        if key not in found:
            found[key] = values, {name: _Totals() for name in operands}
        return found[key][1]

    if not groups:
        totals_of({})
    for row in rows:
        for name, totals in totals_of({field: get(row) for field, get in keys.items()}).items():
            number = operands[name](row)
            if number is not None:
                totals.add(number)
    return [
        {name: totals[name].result(name) if name in totals else values[name] for name in names}
        for values, totals in found.values()
    ]


def _operand(entity: str, call: list[Any]) -> Callable[[Row], float | None]:
    """The number that a row adds to a function's totals, or None if it does not count."""
    match call:
        case ["function", "count"]:
            return lambda row: 1
        case ["function", "count", str(field)]:
            get = getter(entity, field)
            return lambda row: None if get(row) is None else 1
        case ["function", name, str(field)]:
            get = getter(entity, field)
        case _:
            raise Refused(f"The function {call[1]} takes one field")

    def number(row: Row) -> float | None:
        value: float | None = get(row)
        if value is None or type(value) in (int, float):
            return value
        # The values of facts are of any type, and PuppetDB takes those that are numbers.
        if field == "value":
            return None
        raise Refused(f"The function {name} takes numbers, and {field[:100]} holds other values")

    return number
