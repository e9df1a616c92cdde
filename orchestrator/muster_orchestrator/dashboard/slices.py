"""Cuts a long list into numbered pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Query

T = TypeVar("T")
PageNumber = Annotated[int, Query(alias="page", ge=1, le=10**6)]
After = Annotated[str | None, Query(max_length=300)]


@dataclass(frozen=True)
class Slice(Generic[T]):
    """One numbered page of a list."""

    rows: list[T]
    page: int
    more: bool
    total: int | None = None


def slice_of(rows: Sequence[T], page: int, size: int) -> Slice[T]:
    start = (page - 1) * size
    return Slice(list(rows[start : start + size]), page, len(rows) > start + size, len(rows))
