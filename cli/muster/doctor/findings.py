"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """The result of one check, with words for the operator."""

    check: str
    status: Literal["ok", "warning", "failed"]
    detail: str
