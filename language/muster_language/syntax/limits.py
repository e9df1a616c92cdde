"""How much one manifest or template may hold."""

from typing import Final

MAX_CHARACTERS: Final = 8 * 1024 * 1024
MAX_TOKENS: Final = 1_000_000
MAX_DEPTH: Final = 150
"""Brackets, blocks, unary operators and interpolations, each inside the last."""
MAX_CHAIN: Final = 1000
"""Operators, method calls, arrows or `elsif` branches in a row."""

TOO_DEEP: Final = f"This code is nested too deeply: the limit is {MAX_DEPTH} levels"
TOO_LONG: Final = f"This chain is too long: the limit is {MAX_CHAIN} links"
TOO_MANY: Final = f"This file is too large: the limit is {MAX_TOKENS:,} tokens"
