"""Cuts a long list that is already in memory into numbered pages."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query

from muster_orchestrator.store.database import Record

PageNumber = Annotated[int, Query(ge=1, le=10**6)]
After = Annotated[str | None, Query(max_length=300)]


def slice_of(rows: Sequence[Any], page: int, size: int) -> Record:
    start = (page - 1) * size
    return {"rows": rows[start : start + size], "total": len(rows), "page": page, "more": len(rows) > start + size}
