"""Reads what was saved from Puppet, and compares it with what muster does."""
