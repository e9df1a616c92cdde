"""What every part knows of environments."""

from typing import Final

DEFAULT_ENVIRONMENT: Final = "production"
"""That of a node which nothing has put elsewhere, and of code that is given no other name."""
