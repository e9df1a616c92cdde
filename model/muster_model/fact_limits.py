"""How much a node's facts may hold in all. A worker refuses more, so an agent sends no more."""

from typing import Final

FACTS_LIMIT: Final = 4 * 2**20
"""In bytes of JSON."""
FACTS_DEPTH_LIMIT: Final = 32
"""The hash of all the facts counts as the first level."""
FACTS_VALUES_LIMIT: Final = 250_000
