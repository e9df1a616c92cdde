"""Evaluates runbooks, each in a process of its own, beside the pool that compiles."""
