"""The stretches of time that a page can look back over."""

from typing import Annotated, Final, Literal, NamedTuple

from fastapi import Query


class Period(NamedTuple):
    """A stretch of time, and how its chart is divided."""

    label: str
    column_minutes: int
    columns: int
    tick_minutes: int
    tick_form: str

    @property
    def seconds(self) -> int:
        return self.column_minutes * self.columns * 60


PERIODS: Final = {
    "1h": Period("hour", 1, 60, 15, "%H:%M"),
    "6h": Period("6 hours", 5, 72, 120, "%H:%M"),
    "24h": Period("24 hours", 30, 48, 360, "%H:%M"),
    "7d": Period("7 days", 180, 56, 1440, "%a"),
}
Range = Annotated[Literal["1h", "6h", "24h", "7d"], Query(alias="range")]
