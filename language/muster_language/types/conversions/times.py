"""`new` for Timespan and Timestamp."""

import time
from typing import Final

from muster_language.types.conversions.forms import form
from muster_language.values import Hash
from muster_language.values.timespan import SECOND, Timespan, to_nanoseconds
from muster_language.values.timestamp import Timestamp

_FORMATS: Final = "Variant[String[2], Array[String[2], 1]]"
_UNITS: Final = {
    "days": 86_400 * SECOND,
    "hours": 3_600 * SECOND,
    "minutes": 60 * SECOND,
    "seconds": SECOND,
    "milliseconds": 10**6,
    "microseconds": 10**3,
    "nanoseconds": 1,
}


def _from_units(counts: Hash) -> Timespan:
    total = sum(counts.get(unit, 0) * size for unit, size in _UNITS.items())
    return Timespan(-total if counts.get("negative") else total)


FORMS: Final = {
    "Timespan": [
        form(lambda seconds: Timespan(to_nanoseconds(seconds)), "Numeric"),
        form(Timespan.parse, "String[1]", f"{_FORMATS}?"),
        form(lambda *counts: _from_units(dict(zip(_UNITS, counts, strict=False))), *["Integer"] * 4, *["Integer?"] * 3),
        form(
            lambda given: Timespan.parse(given["string"], given.get("format")),
            f"Struct[string => String[1], Optional[format] => {_FORMATS}]",
        ),
        form(
            _from_units,
            f"Struct[Optional[negative] => Boolean, {', '.join(f'Optional[{unit}] => Integer' for unit in _UNITS)}]",
        ),
    ],
    "Timestamp": [
        form(lambda: Timestamp(time.time_ns())),
        form(lambda seconds: Timestamp(to_nanoseconds(seconds)), "Numeric"),
        form(Timestamp.parse, "String[1]", f"{_FORMATS}?", "String[1]?"),
        form(
            lambda given: Timestamp.parse(given["string"], given.get("format"), given.get("timezone")),
            f"Struct[string => String[1], Optional[format] => {_FORMATS}, Optional[timezone] => String[1]]",
        ),
    ],
}
