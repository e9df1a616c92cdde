"""The language that picks nodes."""
