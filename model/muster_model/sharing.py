"""How a compile made use of other nodes' work."""

from enum import StrEnum
from typing import Final

CHECK_EVERY: Final = 200
"""By default, one in so many shared catalogs is compared with a plain compile."""


class Method(StrEnum):
    """How a catalog was made."""

    PLAIN = "plain"
    RECORDED = "recorded"
    """In full, leaving a trace for other nodes."""
    SHARED = "shared"
    """From the trace of another compile."""
    CHECKED = "checked"
    """In both ways, with the same result."""
    MISMATCHED = "mismatched"
    """In both ways, with different results, of which the plain one was given."""
