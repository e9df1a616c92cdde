"""What a catalog's UUID says. The agent repeats it in its report, which any gateway can then make sense of."""

import re
import uuid
from typing import Final, NamedTuple

_MARK: Final = "6d75"
DIGEST_DIGITS: Final = 26


class Stamp(NamedTuple):
    """How a catalog came, written as its `catalog_uuid`, which Puppet's agent repeats in its report."""

    digest: str
    """The start of the catalog's."""
    cached: bool
    frozen: bool

    def to_uuid(self) -> str:
        return str(uuid.UUID(f"{self.digest[:DIGEST_DIGITS]}{_MARK}{self.cached:d}{self.frozen:d}"))

    @classmethod
    def from_uuid(cls, text: str) -> "Stamp | None":
        """None for a catalog that Puppet Server compiled."""
        found = re.fullmatch(rf"([0-9a-f]{{{DIGEST_DIGITS}}}){_MARK}([01])([01])", text.replace("-", ""))
        return cls(found[1], found[2] == "1", found[3] == "1") if found else None
