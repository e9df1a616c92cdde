"""Arithmetic and `[]`, on values."""
