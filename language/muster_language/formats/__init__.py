"""Readers of YAML, JSON and HOCON, by Ruby's rules."""
