"""The machine that is managed: its commands and its files."""
